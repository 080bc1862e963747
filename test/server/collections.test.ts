import { expect, test } from 'vitest';
import { jsonSchema } from '../../dist/server/schemas/collections.js';
import { labels, texts } from '../../dist/server/schemas/common.js';

test('a list or a map is refused at its first fault, so that many cost no more than one', () => {
  expect(texts.safeParse(['a', 1, 2]).error?.issues).toMatchObject([{ path: [1], code: 'invalid_type' }]);
  expect(labels.safeParse({ a: 'a', b: 1, c: 2 }).error?.issues).toMatchObject([{ path: ['b'] }]);
});

test('the OpenAPI document still has their members', () => {
  expect(jsonSchema(texts)).toMatchObject({ type: 'array', maxItems: 10_000, items: { type: 'string' } });
  expect(jsonSchema(labels)).toMatchObject({ type: 'object', additionalProperties: { type: 'string' } });
});
