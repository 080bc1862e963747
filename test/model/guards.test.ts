import { expect, test } from 'vitest';
import { weakenedGuards } from '../../src/model/guards.js';
import { changeOf, changeSettings, type SettingsOptions } from '../../src/model/instance-settings.js';

const weakened = (stored: SettingsOptions, change: SettingsOptions) =>
  weakenedGuards(changeSettings({ labels: {} }, changeOf(stored), 0), changeOf(change), 1000);

const UNATTENDED = { ttl: '2h', onDrift: 'heal', onDoubt: 'retry' } as const;

test('lifting protection, a new exemption and fewer approvals each weaken a guard', () => {
  const stored = { protect: true, protectExcept: ['module.a'], approvals: 2 };
  expect(weakened(stored, { protect: false, protectExcept: ['module.a.x.y', 'x.b'], approvals: 0 })).toEqual([
    'lift its protection',
    'exempt x.b from protection',
    'lower its approvals from 2 to 0',
  ]);
});

test('unattended changes weaken only an instance that needs approvals, before the change or after it', () => {
  const all = ['expire', 'heal drift', 'retry what is in doubt'].map((what) => `let it ${what} without approvals`);
  expect(weakened({}, UNATTENDED)).toEqual([]);
  expect(weakened({ approvals: 1 }, UNATTENDED)).toEqual(all);
  expect(weakened({}, { ...UNATTENDED, approvals: 1 })).toEqual(all);
  expect(weakened({ approvals: 1, ttl: '2h' }, { ttl: '1h' })).toEqual(['let it expire sooner without approvals']);
});

test('repeating what is stored, or tightening it, weakens nothing', () => {
  const stored = { ...UNATTENDED, protect: true, protectExcept: ['x.a'], approvals: 2 };
  expect(weakened(stored, stored)).toEqual([]);
  expect(weakened(stored, { ttl: null, onDrift: 'report', protectExcept: null, approvals: 3 })).toEqual([]);
  expect(weakened({}, { protect: false, approvals: 0 })).toEqual([]);
});
