import { resolve } from 'node:path';
import type { Grant } from '../model/access.js';
import type { AccessRules, JobRule, PeopleRules } from '../model/access-rules.js';
import { parseDuration } from '../model/duration.js';
import { TempehError } from '../model/errors.js';
import { checkGrant } from '../model/grant.js';
import { requireNarrowing } from '../model/job-owners.js';
import { checkLabel, checkName } from '../model/names.js';
import { isConfidential, parsePlainUrl } from '../model/web-address.js';
import { readSecret } from './files/secret.js';
import { faultIn, readText } from './files/text.js';
import { readYaml } from './files/yaml.js';
import { at, filled, listOf, mapOf, type Reader, unknownKey, wrong } from './fleet/row.js';
import { folderOf, locate, Misplaced } from './fleet/source.js';

// Where a manifest takes an empty value for "none", this file refuses it: a line that was lost must not widen a grant.

const FILE_BYTES = 1024 * 1024;
const HOUR_MS = 3_600_000;

export const readAccessText = (path: string): Promise<string> =>
  readText(path, { limit: FILE_BYTES, what: 'access file' });

/** A fault is thrown with its line. `env` is where a client secret may be. */
export async function parseAccessFile(path: string, text: string, env: NodeJS.ProcessEnv): Promise<AccessRules> {
  const tree = await readYaml(text, faultIn(path));
  try {
    if (!(tree instanceof Map)) throw new Misplaced([path], 'an access file needs the key url, people or jobs.');
    // Keys that begin with `x-` are a place for anchors, as in a manifest.
    const known = new Map([...tree].filter(([key]) => !key.startsWith('x-')));
    const { url, people, jobs = [] } = fields({ url: publicUrl, people: readPeople, jobs: readJobs })(known, [path]);
    if (people && !url)
      throw new Misplaced([path, 'people'], "people need the server's address to come back to. Add url at the top.");
    const mixed = jobs.find(({ issuer, audience }) => issuer === people?.issuer && audience === people.clientId);
    if (mixed)
      throw wrong([path, 'jobs', mixed.name, 'audience'], 'other than clientId, or a person could pass for a job');
    await readClientSecret(people, env).catch((error) => {
      throw error instanceof TempehError ? new Misplaced([path, 'people', 'clientSecret'], error.message) : error;
    });
    return { url, people, jobs };
  } catch (error) {
    throw error instanceof Misplaced ? await locate(error) : error;
  }
}

export async function readClientSecret(
  people: PeopleRules | undefined,
  env: NodeJS.ProcessEnv,
): Promise<string | undefined> {
  if (!people?.clientSecret) return undefined;
  const secret = (await readSecret('clientSecret', people.clientSecret, env)).trim();
  if (secret) return secret;
  throw new TempehError('invalid-input', `clientSecret reads ${people.clientSecret}, which is empty.`);
}

type Read<R> = { [Key in keyof R]: R[Key] extends Reader<infer T> ? T : never };

/** A map with these keys and no other. */
function fields<R extends Record<string, Reader<unknown>>, Needed extends keyof R & string = never>(
  readers: R,
  ...needed: Needed[]
): Reader<Partial<Read<R>> & Pick<Read<R>, Needed>> {
  return (tree, place) => {
    if (!(tree instanceof Map)) throw wrong(place, `a map with the keys ${Object.keys(readers).join(', ')}`);
    const read = [...tree].map(([key, value]) => {
      if (!Object.hasOwn(readers, key)) throw unknownKey([...place, key], Object.keys(readers));
      return [key, (readers[key] as Reader<unknown>)(value, [...place, key])];
    });
    const missing = needed.find((key) => !tree.has(key));
    if (missing) throw new Misplaced(place, `the key "${missing}" is missing here. Add it.`);
    return Object.fromEntries(read);
  };
}

const values =
  <T>(read: Reader<T>): Reader<Map<string, T>> =>
  (tree, place) =>
    new Map([...mapOf(read)(tree, place)].map(([key, { value }]) => [key, value]));

const oneOrMore =
  <T>(read: Reader<T>): Reader<T[]> =>
  (tree, place) => {
    const items = listOf(read)(tree, place);
    if (items.length === 0) throw wrong(place, 'given a value');
    return items.map(({ value }) => value);
  };

/** An issuer is compared letter by letter, so it stays as it was written. */
const address: Reader<string> = (tree, place) => {
  const url = parsePlainUrl(filled(tree, place));
  if (!url || !isConfidential(url))
    throw wrong(place, 'an https address with no user, password or query. Plain http is only for loopback');
  if (url.pathname.includes('/.well-known/')) throw wrong(place, 'given without its /.well-known/ part');
  return filled(tree, place);
};

const publicUrl: Reader<string> = (tree, place) => {
  const { origin, pathname } = new URL(address(tree, place));
  if (pathname !== '/') throw wrong(place, 'an address with no path, such as https://tempeh.example.com');
  return origin;
};

const secretSource: Reader<string> = (tree, place) => {
  const [, kind, name] = /^(env|file):(.+)$/.exec(typeof tree === 'string' ? tree.trim() : '') ?? [];
  if (!name) throw wrong(place, 'env:VAR or file:PATH, so that the secret stays out of this file');
  return `${kind}:${kind === 'file' ? resolve(folderOf(place), name) : name}`;
};

const lifeUpTo =
  (longest: string): Reader<number> =>
  (tree, place) => {
    const ms = at(place, () => parseDuration(filled(tree, place), 'sessionLife'));
    if (ms > parseDuration(longest, 'limit')) throw wrong(place, `at most ${longest}`);
    return ms;
  };

const labels: Reader<Record<string, string>> = (tree, place) => {
  const scope = values(filled)(tree, place);
  if (scope.size === 0) throw wrong(place, 'given a label. To cover every instance, leave the key out');
  for (const [key, value] of scope) at([...place, key], () => checkLabel(key, value));
  return Object.fromEntries(scope);
};

const role: Reader<string> = (tree, place) => at(place, () => checkGrant({ role: filled(tree, place) }).role);
const pool: Reader<string> = (tree, place) => at(place, () => checkName(filled(tree, place), 'pool name'));

const grants: Reader<Grant[]> = oneOrMore((tree, place) =>
  at(place, () => checkGrant(fields({ role, labels, pools: oneOrMore(pool) }, 'role')(tree, place))),
);

const readPeople: Reader<PeopleRules> = (tree, place) => {
  const keys = {
    issuer: address,
    clientId: filled,
    clientSecret: secretSource,
    scopes: oneOrMore(filled),
    nameClaim: filled,
    groupsClaim: filled,
    sessionLife: lifeUpTo('30d'),
    groups: values(grants),
  };
  const given = fields(keys, 'issuer', 'clientId', 'groups')(tree, place);
  const { issuer, clientId, clientSecret, groups, nameClaim = 'email', groupsClaim = 'groups' } = given;
  const scopes = [
    ...new Set(['openid', ...(given.scopes ?? ['email', 'profile']).flatMap((one) => one.split(/[\s,]+/))]),
  ];
  return {
    issuer,
    clientId,
    clientSecret,
    scopes,
    nameClaim,
    groupsClaim,
    groups,
    sessionMs: given.sessionLife ?? 12 * HOUR_MS,
  };
};

const readJobs: Reader<JobRule[]> = (tree, place) =>
  [...values(readJob)(tree, place)].map(([name, rule]) => ({
    name: at([...place, name], () => checkName(name, 'rule name')),
    ...rule,
  }));

const readJob: Reader<Omit<JobRule, 'name'>> = (tree, place) => {
  const keys = {
    issuer: address,
    audience: filled,
    claims: values(oneOrMore(filled)),
    grants,
    sessionLife: lifeUpTo('1d'),
  };
  const { sessionLife = 4 * HOUR_MS, ...rule } = fields(keys, 'issuer', 'audience', 'claims', 'grants')(tree, place);
  at([...place, 'claims'], () => requireNarrowing(rule));
  return { ...rule, sessionMs: sessionLife };
};
