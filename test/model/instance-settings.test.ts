import { expect, test } from 'vitest';
import { changeOf, changeSettings, describeChange, undoSettings } from '../../src/model/instance-settings.js';

const ALL = { protect: true, ttl: '2h', onDoubt: 'retry', onDrift: 'heal', timeout: '90s', pool: 'eu' } as const;
const NONE = { labels: {} };

test('settings are stored with their keys in the order of release 0.1.0, on which a replay depends', () => {
  const change = changeOf({ labels: { a: 'b' }, ...ALL });
  const stored = changeSettings(NONE, { ...change, manifest: { id: 'm', labels: [] }, dependsOn: ['net'] }, 0);
  expect(JSON.stringify(stored)).toBe(
    '{"labels":{"a":"b"},"protect":true,"expiry":{"at":"1970-01-01T02:00:00.000Z","warnAt":"1970-01-01T01:00:00.000Z"},' +
      '"onDoubt":"retry","onDrift":"heal","timeoutMs":90000,"pool":"eu","dependsOn":["net"],"manifest":{"id":"m","labels":[]}}',
  );
});

test('a plan names only the settings that would change', () => {
  const set = changeSettings(NONE, changeOf(ALL), 0);
  expect(describeChange(set, changeOf({ ...ALL, ttl: undefined }))).toEqual([]);
  expect(describeChange(set, changeOf({ ttl: null, timeout: '2m', pool: 'default' }))).toEqual([
    'ttl none',
    'timeout 2m',
    'pool default',
  ]);
});

test('undoing a change restores all that it named, and nothing else', () => {
  const change = changeOf({ labels: { a: 'b' }, ttl: '1h' });
  const later = changeSettings(changeSettings(NONE, change, 0), { protect: true }, 0);
  expect(undoSettings(later, change, NONE)).toEqual({ labels: {}, protect: true });
});
