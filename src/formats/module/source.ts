import { statSync } from 'node:fs';
import type { PinnedSpec } from '../../model/pinned-spec.js';
import { Secrets } from '../../model/secrets.js';

const PATH = /^(?:\.{1,2}(?:[\\/]|$)|[\\/]|[A-Za-z]:[\\/])/;
const REMOTE = [
  /^[a-z\d]+::|^[a-z][a-z\d+.-]*:\/\//i,
  /^[^/@]+@[^/:]+[:/]/,
  // A host: a private registry, GitHub, a bucket.
  /^[\w-]+(?:(?:\.[\w-]+)+(?::\d+)?|:\d+)\/[^/]+\/?./,
  // NAMESPACE/NAME/PROVIDER in the default registry.
  /^[\w-]+\/[\w-]+\/[a-z\d]+(?:\/\/.*)?$/,
];
/** Up to the last `@` before the path, so that a password may hold one. Failing that, it may hold `/`, `?` or `#`. */
const USERINFO = /^((?:[a-z\d]+::)?[a-z][a-z\d+.-]*:\/\/)([^/?#]*|[^/?#:@[]*:(?!\d+[/?])[^@]*)@/i;
const BARE_USERINFO = /^((?:[a-z\d]+::)?)([^/?#:@]*:[^/?#:][^/?#]*)@/i;
const ADDRESS = /\b[a-z][a-z\d+.-]{0,20}:\/\/[^\s"'<>]{1,8000}/gi;
const SECRET_PARAMETER = /^[\w-]*(?:key|token|secret|password|sig|credential)[\w-]*=/i;
const PUBLIC_PARAMETER = /^(?:ref|depth|archive|checksum|version|region|rev)=/;

/** Whatever the engine could not fetch counts as local, so a mistyped folder is reported as a missing one. */
export function isLocalSource(source: string): boolean {
  return PATH.test(source) || isFolder(source) || !REMOTE.some((pattern) => pattern.test(source));
}

/** A source with no credentials in it. */
export function displaySource(source: string): string {
  return split(source).display;
}

/** The credentials in a source, as they are written and decoded. */
export function sourceSecrets(source: string): string[] {
  const { secrets } = split(source);
  return [...new Set(secrets.flatMap((secret) => [secret, decoded(secret)]))].filter(Boolean);
}

/** Hides the credentials of each address in a text, such as the source of a module that another one calls. */
export function withoutCredentials(text: string): string {
  return text.replace(ADDRESS, (address) => {
    const [start = '', ...parameters] = address.split(/[?&]/);
    const secret = parameters.filter((parameter) => SECRET_PARAMETER.test(parameter));
    return new Secrets(sourceSecrets(`${start}?${secret.join('&')}`)).scrub(address);
  });
}

function split(source: string): { display: string; secrets: string[] } {
  if (PATH.test(source)) return { display: source, secrets: [] };
  const secrets: string[] = [];
  const pattern = USERINFO.test(source) ? USERINFO : BARE_USERINFO;
  const anonymous = source.replace(pattern, (whole, scheme: string, userinfo: string) => {
    const [user = '', ...rest] = userinfo.split(':');
    const password = rest.join(':');
    if (!password && /ssh:\/\/$/i.test(scheme)) return whole;
    // A token often stands in the user's place, with no password or a dummy one.
    secrets.push(userinfo, ...(password && password !== 'x-oauth-basic' ? [password] : [user]));
    return scheme;
  });
  const [address = '', ...query] = anonymous.split('?');
  const parameters = query.join('?').split('&').filter(Boolean);
  const kept = parameters.filter((parameter) => PUBLIC_PARAMETER.test(parameter));
  for (const parameter of parameters) {
    if (!kept.includes(parameter)) secrets.push(parameter.slice(parameter.indexOf('=') + 1));
  }
  return { display: kept.length > 0 ? `${address}?${kept.join('&')}` : address, secrets };
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function isFolder(path: string): boolean {
  try {
    return statSync(path).isDirectory();
  } catch {
    return false;
  }
}

/** A module's name, which is the same in every checkout and at every version. */
export function moduleName(source: string): string {
  const [address = '', folder] = source.replace(/\?.*|@[^/:]*$/, '').split(/(?<!:)\/\//);
  // A registry address ends with the provider, which many modules share.
  const registered = /^(?:[\w-]+(?:\.[\w-]+)+(?::\d+)?\/)?[\w-]+\/([\w-]+)\/[a-z0-9]+$/.exec(address);
  const last = (folder || address).split(/[/\\:]/).findLast(Boolean) ?? '';
  return (!folder && registered?.[1]) || last.replace(/\.git$/, '');
}

/** An instance's module as `list` shows it. */
export function displayModule({ spec: { module }, moduleVersion }: Pick<PinnedSpec, 'spec' | 'moduleVersion'>): string {
  const source = module.kind === 'local' ? module.path : displaySource(module.source);
  return moduleVersion ? `${source}@${moduleVersion}` : source;
}
