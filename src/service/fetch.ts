import type { Dispatcher } from 'undici';
import { TempehError } from '../model/errors.js';
import { authorizationOf, type HttpProxy, httpProxyVariables, proxyFor } from '../model/http-proxy.js';

type Answer = Pick<Response, 'ok' | 'status' | 'body' | 'headers' | 'text'>;

/** Requests that follow the proxy variables, as Node's own `fetch` does not. Close it after use. */
export interface Fetcher {
  fetch(url: string, init: RequestInit): Promise<Answer>;
  /** The way that the latest request took, unless it went direct. A redirect may change it. */
  readonly latest: { proxy: HttpProxy; host: string } | undefined;
  close(): Promise<void>;
}

export async function openFetcher(env: NodeJS.ProcessEnv): Promise<Fetcher> {
  if (Object.keys(httpProxyVariables(env)).length === 0) return { fetch, latest: undefined, close: async () => {} };

  const undici = await import('undici');
  let latest: Fetcher['latest'];
  const dispatcher = new undici.Agent({
    factory(origin, options): Dispatcher {
      const proxy = proxyFor(origin, env);
      latest = proxy && { proxy, host: new URL(origin).hostname };
      if (!proxy) return new undici.Pool(origin, options);
      return new undici.ProxyAgent({
        uri: proxy.origin,
        token: authorizationOf(proxy),
        // Proxies commonly tunnel only to port 443, so plain HTTP is forwarded instead.
        proxyTunnel: false,
        clientFactory: (address, settings) => failingForGood(new undici.Pool(address, settings)),
      });
    },
  });
  // Node's `fetch` is another version of undici, which need not fit this one's dispatcher.
  const ownFetch = undici.fetch as (url: string, init: object) => Promise<Answer>;
  return {
    fetch: (url, init) =>
      ownFetch(url, { ...init, dispatcher }).catch((error) => {
        throw error.cause instanceof TempehError ? error.cause : error;
      }),
    get latest() {
      return latest;
    },
    close: () => dispatcher.destroy(),
  };
}

/** When a proxy hangs up on CONNECT, undici goes by the error's code, and asks again without pause or end. */
function failingForGood(pool: Dispatcher): Dispatcher {
  const connect: (options: Dispatcher.ConnectOptions) => Promise<Dispatcher.ConnectData> = pool.connect.bind(pool);
  return Object.assign(pool, {
    connect: (options: Dispatcher.ConnectOptions) =>
      connect(options).catch((error) => Promise.reject(new Error('No tunnel was made.', { cause: error }))),
  });
}
