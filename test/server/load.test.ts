import { EventEmitter, once } from 'node:events';
import { setImmediate as turn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { SERVER_LIMITS } from '../../dist/server/limits.js';
import { Load } from '../../dist/server/load.js';

test('a request counts against its caller until its work ends, though the caller has hung up', async () => {
  const load = new Load();
  const [reply, next] = [{ raw: new EventEmitter() }, { raw: new EventEmitter() }];
  const admit = (one: object) => load.admit('ann', SERVER_LIMITS.heldBytesPerCaller, one);
  const work = new EventEmitter();
  admit(reply);
  void load.during(reply, () => once(work, 'done'));
  reply.raw.emit('close');
  await turn();
  expect(() => admit(next)).toThrow('too many uploads');
  work.emit('done');
  await turn();
  expect(() => admit(next)).not.toThrow();
});
