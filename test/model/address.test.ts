import fc from 'fast-check';
import { expect, test } from 'vitest';
import { addressCovers, checkAddress, formatKey, toEngine, toUser, withoutKeys } from '../../src/model/address.js';

test('only the wrapping call is added and removed', () => {
  expect(toEngine('module.app.a.b', { call: 'app' })).toBe('module.app.module.app.a.b');
  expect(toUser('module.app.module.app.a.b', { call: 'app' })).toBe('module.app.a.b');
  expect(toUser('module.apple.a.b', { call: 'app' })).toBe('module.apple.a.b');
  expect(toUser(toEngine('module.app.a.b', {}), {})).toBe('module.app.a.b');
});

test.each(['a.b', 'a.b[0]', 'data.a.b["x.y]"]', 'module.m', 'module.m["k"].module.n[1].a.b-c', 'a.größe'])(
  '%s is an address',
  (address) => {
    expect(() => checkAddress(address, '--target')).not.toThrow();
  },
);

test.each([
  '',
  'a',
  'a.',
  'a.b.c',
  'a[0].b',
  'a.b[x]',
  'a.b[-1]',
  'a.b[*]',
  'module',
  'data.a',
  'var.x',
  '-lock=false',
  'a.b\n',
])('%j is refused', (address) => {
  expect(() => checkAddress(address, '--target')).toThrow(/^--target .* is not an address/);
});

test('only a managed resource can be replaced or imported', () => {
  expect(() => checkAddress('module.m', '--replace')).toThrow(/managed resource/);
  expect(() => checkAddress('data.a.b', '--import')).toThrow(/managed resource/);
});

test.each([
  ['a.b', 'a.b[1]', true],
  ['a.b', 'a.bc', false],
  ['a.b', 'data.a.b', false],
  ['a.b', 'module.m.a.b', false],
  ['a.b[1]', 'a.b[10]', false],
  ['a.b[1]', 'a.b["1"]', false],
  ['a.b["\\u00e9"]', 'a.b["é"]', true],
  ['module.m', 'module.m["k"].module.n.a.b', true],
  ['module.m[0]', 'module.m[1].a.b', false],
  ['module.m.a.b', 'module.m[0].a.b', false],
])('the target %s covers %s: %s', (target, address, covers) => {
  expect(addressCovers(target, address)).toBe(covers);
});

test('any key makes an address that its resource covers', () => {
  fc.assert(
    fc.property(fc.oneof(fc.string({ unit: 'binary' }), fc.string()), (key) => {
      const address = `a.b${formatKey(key)}`;
      return addressCovers('a.b', address) && addressCovers(address, address) && withoutKeys(address) === 'a.b';
    }),
  );
});
