import { expect, test } from 'vitest';
import { searchEntriesIn } from '../../../src/formats/state/search-entries.js';
import { MASKED } from '../../../src/model/changes.js';
import { Secrets } from '../../../src/model/secrets.js';

function entriesOf(instances: object[], { mode = 'managed', sensitive = {} } = {}) {
  const resources = [{ module: 'module.main', mode, type: 'cloud_db', name: 'a', instances }];
  const state = Buffer.from(JSON.stringify({ version: 4, serial: 1, lineage: 'l', resources }));
  return searchEntriesIn(state, { call: 'main', secrets: new Secrets(['known-secret']), sensitive });
}

const marking = (...paths: string[][]) => paths.map((path) => path.map((value) => ({ type: 'get_attr', value })));

test('a managed object is found by its names, a deposed one too, and a data source is not', () => {
  const instances = [
    { attributes: { id: 7, name: 'orders', tags: { Name: 'Orders' } } },
    { deposed: 'abcd', attributes: { id: 'old' } },
  ];
  expect(entriesOf(instances)).toEqual([
    { address: 'cloud_db.a', type: 'cloud_db', id: '7', names: ['orders', 'Orders'] },
    { address: 'cloud_db.a', type: 'cloud_db', id: 'old', names: [] },
  ]);
  expect(entriesOf(instances, { mode: 'data' })).toEqual([]);
});

test('what the engine marks, the schema calls sensitive, or a secret is in, stays out', () => {
  const hidden = [{ id: MASKED, names: [] }];
  const attributes = { id: 'i', name: 'n', tags: { Name: 't' } };
  expect(entriesOf([{ attributes, sensitive_attributes: marking(['id'], ['name'], ['tags']) }])).toMatchObject(hidden);
  expect(entriesOf([{ attributes }], { sensitive: { cloud_db: ['id', 'name', 'tags'] } })).toMatchObject(hidden);
  const copies = { id: 'db/known-secret', name: 'by-hunter2', password: 'hunter2' };
  expect(entriesOf([{ attributes: copies }], { sensitive: { cloud_db: ['password'] } })).toMatchObject(hidden);
});
