import { expect, test } from 'vitest';
import { isSecretExpression } from '../../../src/formats/root/secrecy.js';

test.each([
  ['terraform', '1.8.0'],
  ['terraform', '1.15.5'],
  ['tofu', '1.7.0'],
  ['tofu', '1.11.5'],
] as const)('%s %s is asked as release 0.1.0 asked it, so that its instances get no new plan', (name, version) => {
  expect(isSecretExpression('module.main.a', { name, version })).toBe('issensitive(jsonencode(module.main.a))');
});
