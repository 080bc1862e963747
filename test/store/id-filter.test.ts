import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { IdFilter } from '../../src/store/id-filter.js';

test('a filter that has outgrown its first layer misses no id, and takes in few others', () => {
  const ids = Array.from({ length: 90_000 }, (_, number) => createHash('md5').update(String(number)).digest('hex'));
  const others = ids.splice(70_000);
  const filter = new IdFilter();
  for (const id of ids) filter.add(id);
  expect(ids.filter((id) => !filter.has(id))).toEqual([]);
  expect(others.filter((id) => filter.has(id)).length).toBeLessThan(20);
});
