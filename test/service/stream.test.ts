import { expect, test } from 'vitest';
import { follow } from '../../src/client/follow.js';
import { messageOf, TempehError } from '../../src/model/errors.js';
import { streamOf } from '../../src/service/stream.js';

const event = { type: 'text' };

/** Work that deals with its own failure, and says so in an error with this code. */
const windingUp = (code: TempehError['code'], done: string[] = []) =>
  streamOf<typeof event, void>((emit) =>
    emit(event).catch(async (error) => {
      await new Promise(setImmediate);
      done.push('wound up');
      throw new TempehError(code, `${messageOf(error)} Its fate.`);
    }),
  );

test('work waits until each event is dealt with, and its result comes last', async () => {
  const steps: string[] = [];
  const stream = streamOf<typeof event, number>(async (emit) => {
    await emit(event);
    return steps.push('went on');
  });
  const result = await follow(stream, () => new Promise(setImmediate).then(() => steps.push('dealt with')));
  expect([steps, result]).toEqual([['dealt with', 'went on'], 2]);
});

test('a failure of the work is thrown to the reader', async () => {
  const stream = streamOf<typeof event, void>((emit) => emit(event).then(() => Promise.reject(new Error('Broken.'))));
  await expect(follow(stream)).rejects.toThrow('Broken.');
});

test('a reader that fails gets its own error back, once the work has wound up', async () => {
  const [done, own] = [[], new Error('Mine.')];
  await expect(follow(windingUp('cancelled', done), () => Promise.reject(own))).rejects.toBe(own);
  expect(done).toEqual(['wound up']);
});

test.each([
  ['cancelled', new TempehError('refused', 'Mine.'), 'refused'],
  ['unavailable', new Error('Mine.'), 'unavailable'],
] as const)('what became of the request (%s) is added to the error of a reader', async (code, own, expected) => {
  const following = follow(windingUp(code), () => Promise.reject(own));
  await expect(following).rejects.toMatchObject({ code: expected, message: 'Mine. Its fate.' });
});
