import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson, parseJson, stringifyJson } from '../../../src/formats/state/json.js';

test('any JSON value survives parsing and printing', () => {
  fc.assert(
    fc.property(fc.json({ stringUnit: 'binary' }), (text) => {
      expect(stringifyJson(parseJson(text))).toBe(text);
      expect(JSON.parse(canonicalJson(parseJson(text)))).toEqual(JSON.parse(text));
    }),
  );
});

test('numbers keep every digit, and strings and keys are left alone', () => {
  const text = String.raw`{"__proto__":{"n":0.10000000000000000001},"s":"\\","t":"\"1.0","isLosslessNumber":true,"e":[1e400,-0]}`;
  expect(stringifyJson(parseJson(text))).toBe(text);
});
