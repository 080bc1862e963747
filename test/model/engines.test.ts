import { expect, test } from 'vitest';
import { has, isOlder, requireSupported } from '../../src/model/engines.js';

test('versions compare by number, and a pre-release counts as its release', () => {
  expect(isOlder('1.9.1', '1.11.0')).toBe(true);
  expect(isOlder('1.12.0-beta1', '1.12.0')).toBe(false);
  expect(isOlder('2.0.0', '1.15.5')).toBe(false);
  expect(isOlder('1.11.2', '1.11.5', 2)).toBe(false);
});

test('a fault ends with the version that mends it, and belongs to its own engine', () => {
  const versions = ['1.10.9', '1.11.0', '1.11.5', '1.11.6', '1.11.14', '1.12.0'];
  const affected = (name: 'tofu' | 'terraform') =>
    versions.filter((version) => has({ name, version }, 'ephemeralRefreshFails'));
  expect([affected('tofu'), affected('terraform')]).toEqual([['1.11.0', '1.11.5'], []]);
});

test('an older engine is refused by name, and no version is too new', () => {
  expect(() => requireSupported({ name: 'terraform', version: '1.5.6' }, '/bin/terraform')).toThrow(
    'Terraform 1.5.6 at /bin/terraform is too old. Tempeh runs Terraform 1.5.7 and later, and OpenTofu 1.6.0 and later.',
  );
  for (const version of ['1.6.0', '1.99.0', '2.0.0'])
    expect(() => requireSupported({ name: 'tofu', version })).not.toThrow();
});
