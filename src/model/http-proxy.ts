import { BlockList, isIP } from 'node:net';
import { invalid } from './errors.js';

// Which connections go through a company's proxy. The packages that decide this read only `process.env`, and would
// send loopback through it.

export interface HttpProxy {
  /** The variable that names it. */
  variable: string;
  /** It has no credentials, so it may be shown. */
  origin: string;
  credentials?: { username: string; password: string } | undefined;
}

/** The first of `use` that is set names the proxy, and the first of `except` the hosts that do without. */
const VARIABLES = {
  http: { use: ['http_proxy'], except: ['no_proxy'] },
  https: { use: ['https_proxy'], except: ['no_proxy'] },
  grpc: { use: ['grpc_proxy', 'https_proxy', 'http_proxy'], except: ['no_grpc_proxy', 'no_proxy'] },
};
type Protocol = keyof typeof VARIABLES;

const DEFAULT_PORTS = { http: '80', https: '443', grpc: '7233' };
/** A proxy would take these for its own host. */
const LOOPBACK = ['localhost', '127.0.0.0/8', '::1', '0.0.0.0', '::'];

/** The variables that `proxyFor` reads for HTTP and HTTPS. None at all if they name no proxy. */
export function httpProxyVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  const found = ['http_proxy', 'https_proxy', 'no_proxy'].flatMap((name) => firstSet(env, [name]) ?? []);
  const named = found.some(({ variable }) => variable.toLowerCase() !== 'no_proxy');
  return named ? Object.fromEntries(found.map(({ variable, value }) => [variable, value])) : {};
}

/** The proxy for an `http://`, `https://` or `grpc://` address. It throws if there is one that cannot be used. */
export function proxyFor(address: string | URL, env: NodeJS.ProcessEnv): HttpProxy | undefined {
  const url = new URL(address);
  const protocol = url.protocol.slice(0, -1) as Protocol;
  const setting = firstSet(env, VARIABLES[protocol].use);
  if (!setting) return undefined;
  const host = withoutBrackets(url.hostname).toLowerCase().replace(/\.$/, '');
  const port = url.port || DEFAULT_PORTS[protocol];
  const listed = firstSet(env, VARIABLES[protocol].except)?.value.toLowerCase();
  const exceptions = [...LOOPBACK, ...(listed?.match(/[^\s,]+/g) ?? [])];
  if (exceptions.some((entry) => covers(entry, host, port))) return undefined;

  // Neither of Temporal's clients speaks TLS to a proxy.
  const schemes = protocol === 'grpc' ? ['http:'] : ['http:', 'https:'];
  const proxy = parseProxy(setting.variable, setting.value, schemes);
  if (proxy) return proxy;
  throw invalid(
    `${setting.variable} names no proxy that can be used for ${host}. Set it to ${schemes.join('// or ')}//[USER:PASSWORD@]HOST:PORT, with the password percent-encoded, or add ${host} to no_proxy.`,
  );
}

/** For the end of an error about a connection that went through a proxy. */
export function proxyAdvice({ origin, variable }: HttpProxy, host = 'its host'): string {
  return `The way there is the proxy ${origin}, from ${variable}. Check that proxy and its credentials, or add ${host} to no_proxy to go direct.`;
}

/** The value of `Proxy-Authorization`. */
export function authorizationOf({ credentials }: HttpProxy): string | undefined {
  return credentials && `Basic ${Buffer.from(`${credentials.username}:${credentials.password}`).toString('base64')}`;
}

/** Lower case wins, as in curl. */
function firstSet(env: NodeJS.ProcessEnv, names: string[]): { variable: string; value: string } | undefined {
  return names
    .flatMap((name) => [name, name.toUpperCase()])
    .map((variable) => ({ variable, value: env[variable]?.trim() ?? '' }))
    .find(({ value }) => value);
}

function parseProxy(variable: string, value: string, schemes: string[]): HttpProxy | undefined {
  try {
    const url = new URL(value.includes('://') ? value : `http://${value}`);
    // After a `/`, `?` or `#` in a password, the user and a part of that password are read as a host and a port.
    if (!schemes.includes(url.protocol) || `${url.pathname}${url.search}${url.hash}`.includes('@')) return undefined;
    const [username, password] = [decodeURIComponent(url.username), decodeURIComponent(url.password)];
    return { variable, origin: url.origin, credentials: username || password ? { username, password } : undefined };
  } catch {
    return undefined;
  }
}

/** An entry is `*`, a range of addresses, or an address or a domain with or without a port. */
function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, name = entry, only = port] = /^(\[.*\]|[^:]*):(\d+)$/.exec(entry) ?? [];
  if (only !== port) return false;
  if (isIP(host)) return inRange(withoutBrackets(name), host);
  const domain = name.replace(/^\*?\.|\.$/g, '');
  return host === domain || host.endsWith(`.${domain}`);
}

function inRange(range: string, address: string): boolean {
  const [, base = '', bits] = /^([^/]*)(?:\/(\d+))?$/.exec(range) ?? [];
  const longest = isIP(base) === 4 ? 32 : 128;
  if (!isIP(base) || Number(bits) > longest) return false;
  const familyOf = (ip: string) => (isIP(ip) === 4 ? 'ipv4' : 'ipv6');
  const list = new BlockList();
  list.addSubnet(base, Number(bits ?? longest), familyOf(base));
  return list.check(address, familyOf(address));
}

const withoutBrackets = (host: string) => host.replace(/^\[|\]$/g, '');
