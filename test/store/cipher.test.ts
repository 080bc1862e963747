import { randomBytes } from 'node:crypto';
import { expect, test } from 'vitest';
import { decrypt, encrypt } from '../../src/store/cipher.js';
import { generateKey, Keyring } from '../../src/store/keys.js';

const keys = new Keyring([generateKey()]);
const secret = Buffer.from('a very secret value');
const encrypted = async (plain: Uint8Array = secret) => Buffer.from(await encrypt(keys.first, 'name', plain));

test.each([0, 1, 4096, 1_000_000])('%i bytes come back, whether or not they compress', async (size) => {
  for (const plain of [randomBytes(size), Buffer.alloc(size, 'state')]) {
    expect(plain.equals(await decrypt(keys, 'name', await encrypted(plain)))).toBe(true);
  }
});

test('a blob starts with the magic, the format and the key id, and shows nothing else', async () => {
  const blob = await encrypted();
  expect(blob.toString('hex', 0, 15)).toBe(`${Buffer.from('TEMPEH').toString('hex')}01${keys.first.id}`);
  expect(blob.includes(secret)).toBe(false);
  expect(blob.subarray(-30)).not.toEqual((await encrypted()).subarray(-30));
});

test('large blobs are compressed', async () => {
  expect((await encrypted(Buffer.alloc(1_000_000, 'state'))).length).toBeLessThan(50_000);
});

test('any changed byte and any cut is damage, and never a wrong key', async () => {
  const blob = await encrypted();
  for (let at = 0; at < blob.length; at++) {
    const changed = blob.map((byte, i) => (i === at ? byte ^ 1 : byte));
    for (const bad of [changed, blob.subarray(0, at)]) {
      await expect(decrypt(keys, 'name', bad)).rejects.toMatchObject({ code: 'damaged' });
    }
  }
});

test('a blob cannot pass for another', async () => {
  await expect(decrypt(keys, 'other', await encrypted())).rejects.toMatchObject({ code: 'damaged' });
});

test('a wrong key and a newer format are each named', async () => {
  const blob = await encrypted();
  await expect(decrypt(new Keyring([generateKey()]), 'name', blob)).rejects.toMatchObject({ code: 'key' });
  blob[6] = 2;
  await expect(decrypt(keys, 'name', blob)).rejects.toThrow(/newer format.*Upgrade/);
});
