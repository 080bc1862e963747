import { expect, test } from 'vitest';
import { objectionToRollingBack, withCurrentCredentials } from '../../../src/model/fleet/rollback.js';

const pinned = (spec: object, requiredProviders = {}) => ({
  spec: { inputs: {}, providers: {}, env: {}, ...spec },
  snapshot: { info: { providerBlocks: {}, requiredProviders } },
});
const secret = (text: string, more = {}) => ({ value: { text }, secret: true, ...more });

test("a rollback takes the earlier inputs, and today's secrets, provider settings and environment", () => {
  const from = [{ instance: 'base', output: 'key', digest: '' }];
  const earlier = pinned({
    inputs: { size: { value: { text: 's' } }, token: secret('old'), linked: secret('old', { from }) },
    providers: { aws: '{"token":"old"}' },
    env: { KEY: 'old', REVOKED: 'old', TF_VAR_mode: 'old' },
  });
  const current = pinned(
    {
      inputs: {
        size: { value: { text: 'l' } },
        token: secret('new'),
        linked: secret('new', { from }),
        added: secret('new'),
      },
      providers: { aws: '{"token":"new"}', 'aws.eu': '{}', dns: '{"n":9007199254740993}' },
      env: { KEY: 'new', MORE: 'new', TF_VAR_mode: 'new' },
    },
    { dns: { source: 'acme/dns' } },
  );
  expect(withCurrentCredentials(earlier, current)).toEqual({
    inputs: { ...earlier.spec.inputs, token: secret('new') },
    providers: { aws: '{"token":"new"}', dns: '{"$source":"acme/dns","n":9007199254740993}' },
    env: { KEY: 'new', MORE: 'new', TF_VAR_mode: 'old' },
  });
});

test('unattended, it only updates in place and deletes what the run added', () => {
  const objection = (action: string, address: string) => objectionToRollingBack([{ action, address }], [], ['x.added']);
  expect([objection('update', 'x.db'), objection('delete', 'x.added'), objection('delete', 'output.url')]).toEqual([
    undefined,
    undefined,
    undefined,
  ]);
  for (const action of ['delete', 'replace', 'create', 'import', 'forget', 'invoke', 'move'])
    expect(objection(action, 'x.db')).toBe(`it would ${action} x.db`);
  const update = [{ action: 'update', address: 'x.db' }];
  expect(objectionToRollingBack(update, [{ kind: 'import', name: 'x.db' }], [])).toBe('it would import x.db');
  expect(objection('replace', 'x.added')).toBe('it would replace x.added');
});

test('an older provider or another engine awaits a person', () => {
  const version = (before: string, after: string) =>
    objectionToRollingBack([], [{ kind: 'version', name: 'hashicorp/aws', before, after }], []);
  expect(version('5.10.0', '5.9.0')).toContain('version 5.9.0 of hashicorp/aws');
  expect(version('5.9.0', '5.10.0')).toBeUndefined();
  expect(objectionToRollingBack([], [{ kind: 'engine' }], [])).toBe('it would change the engine');
});
