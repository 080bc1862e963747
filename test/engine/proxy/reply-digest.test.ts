import { encode } from '@msgpack/msgpack';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { digestOfReply } from '../../../src/engine/proxy/reply-digest.js';

function field(number: number, value: Uint8Array): Buffer {
  const length = value.length < 128 ? [value.length] : [(value.length % 128) + 128, value.length >> 7];
  return Buffer.concat([Buffer.from([number * 8 + 2, ...length]), value]);
}

const digestOf = (value: unknown, rest = '') =>
  digestOfReply(
    '/tfplugin6.Provider/ReadResource',
    Buffer.concat([field(1, field(1, encode(value, { useBigInt64: true }))), field(3, Buffer.from(rest))]),
  );

test("the order of a map's entries is no difference, at any depth", () => {
  expect(digestOf({ id: 1, rules: [{ a: 'x', b: 'y' }] })).toBe(digestOf({ rules: [{ b: 'y', a: 'x' }], id: 1 }));
});

test.each([
  [
    [1, 2],
    [2, 1],
  ],
  [{ a: null }, {}],
  [9007199254740993n, 9007199254740992n],
  [0.1, 0.1 + 2 ** -56],
  ['1', 1],
  [`\uFEFF${'x'.repeat(300)}`, 'x'.repeat(300)],
  [JSON.parse('{"__proto__": 1}'), JSON.parse('{"__proto__": 2}')],
])('these values differ: %#', (one, other) => {
  expect(digestOf(one)).not.toBe(digestOf(other));
});

test("so does a provider's private data", () => {
  expect(digestOf({}, 'one')).not.toBe(digestOf({}, 'two'));
});

test('a change to any value of a map is a difference', () => {
  const leaf = fc.oneof(fc.string({ unit: 'grapheme' }), fc.integer(), fc.boolean(), fc.constant(null));
  const differs = fc.property(fc.dictionary(fc.string(), leaf), fc.string(), leaf, leaf, (map, key, one, other) => {
    fc.pre(one !== other);
    expect(digestOf({ ...map, [key]: one })).not.toBe(digestOf({ ...map, [key]: other }));
  });
  fc.assert(differs, { seed: 17 });
});
