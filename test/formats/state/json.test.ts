import fc from 'fast-check';
import { LosslessNumber } from 'lossless-json';
import { expect, test } from 'vitest';
import { parseValue } from '../../../src/formats/exact-json.js';
import { jsonTree } from '../../../src/formats/files/json.js';
import { stringify } from '../../../src/formats/files/tree.js';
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

test.each(['{1.0: 2}', '[01]', '[1.]', '[1.0"]'])('%s is not JSON', (text) => {
  expect(() => parseJson(text)).toThrow(SyntaxError);
  expect(() => jsonTree(text)).toThrow(SyntaxError);
});

test('a tree keeps the order of its keys and the spelling of its numbers', () => {
  const text = '{"10":1.50,"2":{"b":"1","0":[1,"k"]},"__proto__":null}';
  expect(stringify(jsonTree(text))).toBe(text);
});

test("the library's values are numbers where that is exact, and else bigints or digits", () => {
  expect(parseValue('[1.50, 9007199254740992, 0.10000000000000000001]')).toEqual([
    1.5,
    9007199254740992n,
    new LosslessNumber('0.10000000000000000001'),
  ]);
});
