import { describe, expect, it } from 'vitest';
import { readPulumiExport } from '../../src/formats/pulumi.js';
import { asPowerShell } from '../support/plain-engine.js';
import { encrypted, newShape, oldShape, secret, stack } from '../support/pulumi-stack.js';
import { refusal } from './module/tree.js';
import { holding, STATE, text } from './state/sample.js';

describe('a Pulumi stack export', () => {
  const state = secret(STATE);
  const two = stack([...newShape({ name: 'a', state }), ...oldShape({ name: 'b', state })]);

  it('gives the source, the provider settings and inputs with nested secrets', async () => {
    const inputs = { plain: 'a $${b}', live: '${1}', deep: { list: [secret('hunter2')] } };
    const settings = { google_beta: secret('{"project":"p"}'), aws: { region: 'r' }, executor: 'tofu' };
    const given = stack(newShape({ name: 'a', state, inputs }), settings, { module: 'x/y/aws', version: '1.2.3' });
    expect(await readPulumiExport(asPowerShell(given))).toMatchObject({
      call: 'a',
      source: 'x/y/aws',
      version: '1.2.3',
      providers: { 'google-beta': '{"project":"p"}', aws: '{"region":"r"}' },
      inputs: {
        plain: { value: { json: '"a ${b}"' } },
        deep: { value: { json: '{"list":["hunter2"]}' }, secret: true },
      },
      notes: [expect.stringContaining('The input live')],
    });
  });

  it('takes no name for the module call that the engine would evaluate', async () => {
    const name = 'a}${1}';
    const odd = holding('').replace('"mode"', `"module": "module.${name}", "mode"`);
    expect((await readPulumiExport(stack(newShape({ name, state: secret(odd) })))).call).toBeUndefined();
  });

  it('names a resource outside the module, which it drops', async () => {
    const { notes } = await readPulumiExport(stack(newShape({ name: 'a', state: secret(holding('{}')) })));
    expect(notes).toEqual([expect.stringContaining('"a.b" is outside the module')]);
  });

  it('takes an output with no word on its secrecy for a secret, and keeps its digits', async () => {
    const converted = text((await readPulumiExport(two, { preferred: 'b' })).state);
    expect(JSON.parse(converted).outputs.tempeh_sensitive.value).toEqual({ url: true, n: true });
    expect(converted).toContain('9007199254740993');
  });

  it.each([
    [two, {}, /several modules.*--pulumi-resource: a, b/],
    [two, { resource: 'c' }, /no module "c"/],
    [stack(newShape({ name: 'a', state: encrypted })), {}, /encrypted.*--show-secrets/],
    [stack([]), {}, /has no module/],
    [two.slice(0, 300), {}, /line \d+: this is truncated/],
    [STATE, {}, /Use --state/],
  ])('is refused with its cause (%#)', async (given, choice, expected) => {
    expect(await refusal(readPulumiExport(given, choice))).toMatch(expected);
  });
});
