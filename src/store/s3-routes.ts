import { NodeHttpHandler, type NodeHttpHandlerOptions } from '@smithy/node-http-handler';
import { HttpProxyAgent } from 'http-proxy-agent';
import { HttpsProxyAgent } from 'https-proxy-agent';
import { authorizationOf, type HttpProxy, proxyFor } from '../model/http-proxy.js';

type Handle = NodeHttpHandler['handle'];

/**
 * Takes each request through the proxy that the variables name for it. Only the SDK knows the hosts: it makes them
 * from the bucket and its region, and asks STS for a role's credentials.
 */
export class RoutingHandler extends NodeHttpHandler {
  /** The way that the latest request took, unless it went direct. */
  latest: { proxy: HttpProxy; host: string } | undefined;
  readonly #env: NodeJS.ProcessEnv;
  /** By the variable that names the proxy. */
  readonly #proxied = new Map<string, NodeHttpHandler>();

  constructor(env: NodeJS.ProcessEnv, direct: NodeHttpHandlerOptions) {
    super(direct);
    this.#env = env;
  }

  override async handle(...[request, options]: Parameters<Handle>): ReturnType<Handle> {
    const { protocol, hostname: host, port } = request;
    const proxy = proxyFor(`${protocol}//${host}:${port ?? ''}`, this.#env);
    this.latest = proxy && { proxy, host };
    if (!proxy) return super.handle(request, options);
    const handler = this.#proxied.get(proxy.variable) ?? handlerThrough(proxy);
    this.#proxied.set(proxy.variable, handler);
    return handler.handle(request, options);
  }
}

/** It has no connection timer: a proxy has its own connection to make, so the caller's stall timer bounds both. */
function handlerThrough(proxy: HttpProxy): NodeHttpHandler {
  // As a header, since these agents print their proxy's address when DEBUG is set.
  const authorization = authorizationOf(proxy);
  const options = { keepAlive: true, headers: authorization ? { 'Proxy-Authorization': authorization } : {} };
  return new NodeHttpHandler({
    httpAgent: new HttpProxyAgent(proxy.origin, options),
    httpsAgent: new HttpsProxyAgent(proxy.origin, options),
  });
}
