// The page asks again rather than holding streams open: a browser allows a host six connections across all its tabs.

import { QueryCache, QueryClient, useQuery } from '@tanstack/react-query';
import { useRef } from 'react';
import { type ApiError, isPassing, type Query, read, withQuery } from './http.js';

/** How often a view is read again, in milliseconds. A hidden tab asks nothing. */
export const PACE = { running: 700, usual: 2000, slow: 10_000, never: Infinity } as const;
/** A slow answer is asked for less often, so that no page keeps a server busy. */
const REST = 3;

export const CALLER = ['caller'];

export const cache: QueryClient = new QueryClient({
  // The browser may be offline while the server is on loopback.
  defaultOptions: { queries: { networkMode: 'always', retry: false, gcTime: 60_000 } },
  queryCache: new QueryCache({
    onError(error, { queryKey }) {
      const concernsAll = ['unauthenticated', 'disconnected'].includes((error as ApiError).code);
      if (concernsAll && queryKey[0] !== CALLER[0])
        void cache.refetchQueries({ queryKey: CALLER }, { cancelRefetch: false });
    },
  }),
});

export interface Live<T> {
  data: T | undefined;
  error: ApiError | undefined;
  /** `data` is that of the query before this one. */
  isStale: boolean;
  retry(): void;
}

interface Options {
  every?: number;
  /** Read it again whenever this changes. */
  version?: unknown;
  /** Its buttons rest on it, so what an earlier visit read is never shown again. */
  decisive?: boolean;
}

export function liveOptions<T>(path: string, query: Query, { every = PACE.usual, version, decisive }: Options) {
  return {
    queryKey: [path, query, version],
    async queryFn({ signal }: { signal: AbortSignal }) {
      const began = performance.now();
      return { value: await read<T>(withQuery(path, query), signal), tookMs: performance.now() - began };
    },
    ...(decisive && { gcTime: 0 }),
    staleTime: every === PACE.never ? ('static' as const) : 0,
    refetchInterval({ state: { data, error } }: { state: { data?: { tookMs: number }; error: Error | null } }) {
      if (error && isPassing(error as ApiError)) return PACE.usual;
      return every !== PACE.never && Math.max(every, REST * (data?.tookMs ?? 0));
    },
  };
}

/** What a route answers, kept current. While another window of the same thing loads, the last one stays. */
export function useLive<T>(path: string, query: Query = {}, options: Options = {}): Live<T> {
  const result = useQuery({
    ...liveOptions<T>(path, query, options),
    placeholderData: (last, lastQuery) => (lastQuery?.queryKey[0] === path ? last : undefined),
  });
  // A query with no data forgets its error at each new try, which would make the message flicker.
  const lastError = useRef<Error>(undefined);
  if (result.error || result.errorUpdatedAt <= result.dataUpdatedAt) lastError.current = result.error ?? undefined;
  return {
    data: result.data?.value,
    error: lastError.current as ApiError | undefined,
    isStale: result.isPlaceholderData,
    retry: () => void result.refetch(),
  };
}
