import { useQuery } from '@tanstack/react-query';
import { createContext, useContext } from 'react';
import type { Caller } from '../../model/access.js';
import { type ApiError, read, send } from '../api/http.js';
import { CALLER, cache, PACE } from '../api/live.js';

const CallerContext = createContext<Caller | null>(null);
export const SignedInAs = CallerContext.Provider;
export const useCaller = (): Caller => useContext(CallerContext) as Caller;

/** Who is signed in, or `null`. It doubles as the pulse of the connection. */
export function useWhoami() {
  return useQuery<Caller | null, ApiError>({
    queryKey: CALLER,
    queryFn: ({ signal }) =>
      read<Caller>('/whoami', signal).catch((error: ApiError) => {
        if (error.code !== 'unauthenticated') throw error;
        return null;
      }),
    // A refused cookie counts against its address.
    refetchInterval: ({ state }) => state.data !== null && PACE.usual,
  });
}

/** Nothing that one person has read stays for the next. */
export function forgetViews(): void {
  cache.removeQueries({ predicate: ({ queryKey }) => queryKey[0] !== CALLER[0] && queryKey[0] !== '/auth/methods' });
}

/** Signs in with the token in the link that `tempeh dev` prints, and takes it out of the address. Gives any failure. */
export async function takeLink(): Promise<string | undefined> {
  const tokenIn = () => new URLSearchParams(location.hash.slice(1)).get('link');
  // A link that is pasted over this page's own address loads nothing by itself.
  addEventListener('hashchange', () => tokenIn() && location.reload());
  const token = tokenIn();
  if (!token) return undefined;
  history.replaceState(null, '', location.pathname + location.search);
  return send({ path: '/auth/link', body: { token } }).then(
    () => undefined,
    (error: ApiError) => error.message,
  );
}
