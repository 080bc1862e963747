import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { Tempeh } from '../../../src/index.js';
import { readSettings } from '../../../src/model/settings.js';
import { openIdentity } from '../../../src/server/identity/index.js';
import { openStore } from '../../../src/store/open.js';
import { age } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';

const UNAUTHENTICATED = { code: 'unauthenticated' };

async function setUp() {
  const env = { TEMPEH_HOME: scratch(), TEMPEH_USER: 'root' };
  const notices: string[] = [];
  const tempeh = await Tempeh.connect({ env, onNotice: (text) => notices.push(text) });
  const store = await openStore(readSettings(env));
  const open = () => openIdentity({ store, env, log: () => undefined });
  return { env, tempeh, store, notices, open, identities: await open() };
}

function pass(ms: number): void {
  if (!vi.isFakeTimers()) vi.useFakeTimers({ toFake: ['Date', 'performance'] });
  vi.advanceTimersByTime(ms);
}
afterEach(() => void vi.useRealTimers());

test('a token names its holder until it is revoked, and a new one of that name does not bring it back', async () => {
  pass(0);
  const { tempeh, store, identities } = await setUp();
  const grant = { role: 'operator' as const, labels: { team: 'a' }, pools: ['eu'] };
  const { token, expiresAt } = await tempeh.tokens.create('ci', { ...grant, reason: 'for deploys' });
  expect(await identities.authenticate(token)).toEqual({ name: 'ci', kind: 'token', grants: [grant], expiresAt });
  expect(await identities.selectingLabels()).toEqual(new Set(['team']));
  for (const { key } of await store.list(''))
    expect(key + Buffer.from((await store.get(key)) ?? [])).not.toContain(token.slice(13, 40));

  pass(1);
  await tempeh.tokens.revoke('ci');
  pass(1000);
  const second = await tempeh.tokens.create('ci', { role: 'viewer' });
  await expect(identities.authenticate(token)).rejects.toMatchObject(UNAUTHENTICATED);
  expect((await identities.authenticate(second.token)).grants).toEqual([{ role: 'viewer', labels: {} }]);
  expect(await identities.selectingLabels()).toEqual(new Set());
  expect(await tempeh.audit()).toMatchObject([
    { by: 'root', action: 'token create', detail: 'ci, operator on team=a in pool eu, for 90d', reason: 'for deploys' },
    { action: 'token revoke', detail: 'ci' },
    { action: 'token create' },
  ]);
});

test('a token ends at its expiry, even if it was just checked, and that frees its name', async () => {
  pass(0);
  const { tempeh, identities } = await setUp();
  const { token } = await tempeh.tokens.create('ci', { role: 'viewer', expires: '1h' });
  pass(3_599_900);
  await identities.authenticate(token);
  pass(100);
  await expect(identities.authenticate(token)).rejects.toThrow('expired');
  expect(await tempeh.tokens.list()).toMatchObject([{ name: 'ci', status: 'expired' }]);
  expect(await tempeh.tokens.create('ci', { role: 'viewer' })).toMatchObject({ status: 'live' });
});

test('of rivals for a name, one gets a token', async () => {
  const { env } = await setUp();
  const rivals = await Promise.all(Array.from({ length: 6 }, () => Tempeh.connect({ env })));
  const outcomes = await Promise.all(
    rivals.map(({ tokens }) =>
      tokens.create('ci', { role: 'viewer' }).then(
        ({ status }) => status,
        ({ code }) => code,
      ),
    ),
  );
  expect(outcomes.sort()).toEqual(['live', ...Array(5).fill('refused')]);
});

test('tokens and revocations outlive gc and a new key', async () => {
  const { tempeh, store, open } = await setUp();
  const [kept, revoked] = await Promise.all([
    tempeh.tokens.create('a', { role: 'admin' }),
    tempeh.tokens.create('b', { role: 'admin' }),
  ]);
  await tempeh.tokens.revoke('b');
  age(store.location, 60);
  await tempeh.gc();
  expect((await tempeh.rotateKey()).retired).toBe(true);
  const identities = await open();
  expect((await identities.authenticate(kept.token)).name).toBe('a');
  await expect(identities.authenticate(revoked.token)).rejects.toMatchObject(UNAUTHENTICATED);
});

test('a damaged token lets nobody in, is named, and can be revoked', async () => {
  const { tempeh, store, identities, notices } = await setUp();
  const { token } = await tempeh.tokens.create('ci', { role: 'viewer' });
  const path = join(store.location, 'tokens/ci/0000000001');
  writeFileSync(path, readFileSync(path).subarray(0, -1));
  await expect(identities.authenticate(token)).rejects.toMatchObject(UNAUTHENTICATED);
  expect(await tempeh.tokens.list()).toEqual([]);
  expect(notices.at(-1)).toContain('The token ci is damaged');
  await tempeh.tokens.revoke('ci');
  expect(await tempeh.tokens.create('ci', { role: 'viewer' })).toMatchObject({ status: 'live' });
});

test('a wrong token costs no read, and past the limit it shuts out no good one', async () => {
  pass(0);
  const { tempeh, store, identities } = await setUp();
  const { token } = await tempeh.tokens.create('ci', { role: 'viewer' });
  const reads = vi.spyOn(store.blobs, 'get');
  const refusalOf = (wrong: string, from = 'proxy') => identities.authenticate(wrong, from).catch((error) => error);
  for (let cut = 1; cut <= 30; cut++)
    expect(await refusalOf(token.slice(0, -cut))).not.toHaveProperty('retryAfterSeconds');
  expect(await refusalOf(token.replace('token_', 'token_A'))).toMatchObject({ retryAfterSeconds: 60 });
  expect(await refusalOf('', 'elsewhere')).not.toHaveProperty('retryAfterSeconds');
  expect(reads).not.toHaveBeenCalled();
  expect((await identities.authenticate(token, 'proxy')).name).toBe('ci');
  pass(60_000);
  expect(await refusalOf('')).not.toHaveProperty('retryAfterSeconds');
});

test('bad options are refused, and a token given for a name is not repeated', async () => {
  const { tempeh } = await setUp();
  const create = (name: string, options: object) => tempeh.tokens.create(name, { role: 'viewer', ...options });
  await expect(create('person:ada', {})).rejects.toThrow('not a valid token name');
  await expect(create('ci', { role: undefined })).rejects.toThrow('A role is needed');
  await expect(create('ci', { labels: { team: null } })).rejects.toThrow('not a valid value for the label team');
  await expect(create('ci', { labels: new Map([['team', 'a']]) })).rejects.toThrow('labels must be');
  await expect(create('ci', { label: { team: 'a' } })).rejects.toThrow('has no option "label"');
  await expect(create('ci', { pools: [] })).rejects.toThrow('pools is empty');
  await expect(create('ci', { expires: '90' })).rejects.toThrow('not a valid expiry');
  await expect(tempeh.tokens.revoke('ci')).rejects.toThrow('There is no token named ci');
  const { token } = await create('ci', {});
  await expect(tempeh.tokens.revoke(token)).rejects.toThrow(/^That is a token, not a name/);
  await expect(tempeh.sessions.end(token)).rejects.toThrow(/^That is a token, not a name/);
});
