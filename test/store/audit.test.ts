import { expect, test, vi } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { addNote, listRequests } from '../../src/store/audit.js';
import { openStore } from '../../src/store/open.js';
import { scratch } from '../support/tools.js';

test('requests are found by time or by instance from a listing of little else', async () => {
  const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }), () => undefined);
  const add = (id: string, instance: string, at: string) =>
    addNote(store, { id, instance, at: `2026-01-${at}:00.000Z`, from: 'caller', by: 'ann', action: 'apply' });
  await add('old', 'a', '01T10:00');
  await add('overnight', 'a', '09T23:00');
  await add('overnight', 'a', '10T01:00');
  await add('sweep', 'a', '10T02:00');
  await add('sweep', 'ab', '10T03:00');
  await add('sweep', 'a', '11T04:00');

  const list = vi.spyOn(store, 'list');
  const sizes = async (instance?: string, since?: Date) =>
    (await listRequests(store, instance, since)).map(({ length }) => length);
  expect(await sizes()).toEqual([1, 2, 2, 1]);
  expect(await sizes('ab')).toEqual([1]);
  expect(await sizes(undefined, new Date('2026-01-10'))).toEqual([2, 1]);
  expect(await sizes('a', new Date('2026-01-10'))).toEqual([2]);
  expect(list.mock.settledResults.map(({ value }) => value.length)).toEqual([6, 1, 5, 4]);
});
