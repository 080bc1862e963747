import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { configuredTarget } from '../../dist/client/temporal-target.js';
import { scratch } from '../support/tools.js';

const PROFILE = '[profile.default]\r\naddress = "127.0.0.1:1"\r\nnamespace = "infra"\r\n';

function targetOf(content: string | Buffer, env = {}) {
  const file = join(scratch(), 'temporal.toml');
  writeFileSync(file, content);
  return configuredTarget({ env: { ...env, TEMPORAL_CONFIG_FILE: file } });
}

it.each(['', '\n', '\uFEFF', '  # [profile.default]\r\n\r\n'])('takes a config file of %j as none', async (content) => {
  expect(await targetOf(content)).toBeUndefined();
  const target = await targetOf(content, { TEMPORAL_ADDRESS: '127.0.0.1:2' });
  expect(target).toMatchObject({ namespace: 'default', connection: { address: '127.0.0.1:2' } });
  await expect(targetOf(content, { TEMPORAL_PROFILE: 'prod' })).rejects.toThrow("Profile 'prod' not found");
});

it.each(['utf8', 'utf16le'])('reads a profile that was saved as %s with a BOM', async (encoding) => {
  const target = await targetOf(Buffer.from(`\uFEFF${PROFILE}`, encoding));
  expect(target).toMatchObject({ namespace: 'infra', connection: { address: '127.0.0.1:1' } });
});

it.each(['api_key = "the-key"', '[profiles.default]\napi_key = "the-key"'])(
  'refuses settings outside a profile, rather than use the embedded server: %j',
  async (content) => {
    const { message } = await targetOf(content).catch((error) => error);
    expect(message).toMatch(/\[profile\.default\].*temporal\.toml/);
    expect(message).not.toMatch('the-key');
  },
);
