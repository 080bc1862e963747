import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { audit, NAMES } from '../../bench/chaos/cloud.mjs';

const CHAOS = fileURLToPath(new URL('../../bench/chaos.mjs', import.meta.url));
const chaos = (...args: string[]) => execa(process.execPath, [CHAOS, ...args], { reject: false, all: true });

test('a few seeds of the chaos run keep the promise, where plain tofu makes duplicates', async () => {
  const { stdout, all, exitCode } = await chaos('--seed', '1', '--count', '3', '--lanes', '1', '--json');
  expect(exitCode, all).toBe(0);
  const { broken, trials } = JSON.parse(stdout) as { broken: number[]; trials: { plain?: { unnamed: number } }[] };
  expect(broken).toEqual([]);
  expect(trials.some(({ plain }) => plain?.unnamed)).toBe(true);
});

test('the audit counts lost, unnamed and missing objects from the world', () => {
  const objects = ['chain0_link0', 'chain0_link1', ...NAMES].map((name, id) => ({ id, name }));
  const instances = objects.slice(2, -1).map(({ id }) => ({ attributes: { id } }));
  const state = JSON.stringify({ resources: [{ instances }] });
  expect(audit(objects.slice(0, -1), state, ['restapi_object.chain0_link1'])).toEqual({
    duplicates: 2,
    finishedLost: 1,
    unnamed: 1,
    inDoubt: 1,
    missing: 1,
  });
});

test('the chaos run refuses a count that is not a number', async () => {
  expect(await chaos('--count', 'many')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('--count must'),
  });
});
