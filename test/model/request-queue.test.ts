import { expect, test } from 'vitest';
import { LIMITS } from '../../src/model/limits.js';
import { RequestQueue } from '../../src/model/request-queue.js';

const request = (id: string, kind: string, more = {}) => ({
  id,
  kind,
  by: 'test',
  unattended: kind === 'check',
  ...more,
});

test("a person's request goes before a scheduled check, and after other people's", () => {
  const queue = new RequestQueue('acme');
  for (const each of [request('a', 'apply'), request('b', 'check'), request('c', 'plan')]) queue.add(each);
  expect(queue.waiting.map(({ id }) => id)).toEqual(['a', 'c', 'b']);
});

test('a plain refresh serves a later one only while it waits, and a check even while it runs', () => {
  const first = request('a', 'refresh');
  expect(new RequestQueue('acme', [first]).twinOf(request('b', 'refresh'), undefined)).toBe(first);
  expect(new RequestQueue('acme', [first]).twinOf(request('b', 'refresh', { input: 'x' }), undefined)).toBeUndefined();
  expect(new RequestQueue('acme').twinOf(request('b', 'refresh'), first)).toBeUndefined();
  expect(new RequestQueue('acme').twinOf(request('b', 'check'), first)).toBe(first);
});

test('a full queue refuses a request, and still takes a state push', () => {
  const queue = new RequestQueue('acme');
  for (let n = 0; n < LIMITS.queuedOperations; n += 1) queue.add(request(`r${n}`, 'apply'));
  expect(() => queue.add(request('more', 'apply'))).toThrow('which is the limit');
  queue.addLast(request('push', 'push'));
  expect(queue.waiting.at(-1)?.id).toBe('push');
});
