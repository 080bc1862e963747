import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { audit } from '../../../bench/chaos/audit.mjs';
import { ENGINES, killOf, PARTS, RECOVERIES } from '../../../bench/chaos/kills.mjs';
import { operate } from '../../../bench/chaos/operator.mjs';
import { SCENARIOS } from '../../../bench/chaos/scenarios.mjs';
import { brokenPromises } from '../../../bench/chaos/verdict.mjs';

const CHAOS = fileURLToPath(new URL('../../../bench/chaos.mjs', import.meta.url));
const chaos = (...args: string[]) => execa(process.execPath, [CHAOS, ...args], { reject: false });

/** Each kills with work still to do, so that it lands. The lost host is first, since it takes longest to notice. */
const SEEDS = [7, 2, 10, 12, 14, 38, 71, 85, 93, 96, 109];

interface Trial {
  seed: number;
  broken: string[];
  tempeh: { landed: boolean };
  plain?: { findings: { unnamed?: string[] } };
}

describe('a short chaos run', () => {
  const kills = SEEDS.map((seed) => killOf(seed));
  let trials: Trial[];
  let exitCode: number | undefined;

  beforeAll(async () => {
    const result = await chaos('--seeds', SEEDS.join(), '--lanes', '2', '--json');
    expect(result.stdout, result.stderr).not.toBe('');
    ({ exitCode } = result);
    ({ trials } = JSON.parse(result.stdout));
  }, 300_000);

  test('covers every scenario, engine, recovery and victim', () => {
    expect(new Set(kills.map(({ scenario }) => scenario))).toEqual(new Set(Object.keys(SCENARIOS)));
    expect(new Set(kills.map(({ engine }) => engine))).toEqual(new Set(ENGINES));
    expect(new Set(kills.map(({ recovery }) => recovery))).toEqual(new Set(RECOVERIES));
    expect(new Set(kills.map(({ part }) => part))).toEqual(new Set(PARTS));
  });

  test.each(kills)('keeps the promise in $scenario on $engine, killing $part, with $recovery', ({ seed }) => {
    const trial = trials.find((one) => one.seed === seed);
    expect(trial?.broken, `seed ${seed}: ${JSON.stringify(trial?.tempeh)}`).toEqual([]);
    expect(trial?.tempeh.landed).toBe(true);
  });

  test('finds duplicates after the plain engine', () => {
    expect(trials.some(({ plain }) => plain?.findings.unnamed)).toBe(true);
  });

  test('exits 1 only if a seed broke the promise', () => {
    expect(exitCode).toBe(trials.some(({ broken }) => broken.length > 0) ? 1 : 0);
  });
});

const WEB = 'restapi_object.web';
const ACTION = 'action.local_command.web';
const web = (id: string) => ({ id, name: 'web', value: 2 });

describe('the verdict', () => {
  /** By default one object was made, as asked, and is in the state. A write is `METHOD ID`. */
  function verdict({
    fate = 'create',
    writes = ['POST o1'],
    live = ['o1'],
    state = ['o1'],
    actionEvents = ['began web', 'ended web'],
    inDoubt = [] as string[],
    imported = [] as string[],
    recovery = 'retry',
  }) {
    const scenario = { actions: true, objects: [{ name: 'web', fate, value: 2 }] };
    const world = {
      initial: fate === 'create' ? [] : [web('o0')],
      live: live.map(web),
      writes: writes.map((write) => write.split(' ')).map(([method, id]) => ({ method, id, name: 'web' })),
      actionEvents,
    };
    const recorded = state.map((id) => ({ label: 'web', id, value: 2, sound: true }));
    const findings = audit(scenario, world, recorded, { inDoubt, imported });
    return brokenPromises({ part: 'engine', recovery, tempeh: { landed: true, findings } });
  }
  const madeTwice = { writes: ['POST o1', 'POST o2'], live: ['o1', 'o2'], state: ['o2'] };

  test('allows a duplicate only if it was named and retried', () => {
    expect(verdict({ ...madeTwice, inDoubt: [WEB] })).toEqual([]);
    expect(verdict(madeTwice)).toEqual(['duplicate not named as in doubt: web (o1)']);
    expect(verdict({ ...madeTwice, inDoubt: [WEB], recovery: 'import' })).toEqual([
      'duplicate in spite of imports: web (o1)',
    ]);
  });

  test('finds an imported object that was destroyed', () => {
    const replaced = { writes: ['POST o1', 'DELETE o1', 'POST o2'], live: ['o2'], state: ['o2'] };
    expect(verdict({ ...replaced, inDoubt: [WEB], imported: ['o1'], recovery: 'import' })).toContain(
      'imported, then destroyed: web (o1)',
    );
  });

  test('finds an object that is lost, and one that is left behind', () => {
    expect(verdict({ live: [] })).toEqual(['wrong at the end: the state has o1 at web, and the world does not']);
    expect(verdict({ fate: 'replace', live: ['o0', 'o1'] })).toEqual([
      'wrong at the end: the old web (o0) still exists',
    ]);
  });

  test('wants every action run to its end, and twice only if it was named', () => {
    const actionEvents = ['began web', 'began web', 'ended web'];
    expect(verdict({ actionEvents, inDoubt: [ACTION] })).toEqual([]);
    expect(verdict({ actionEvents })).toEqual([`action repeated, and not named as in doubt: ${ACTION}`]);
    expect(verdict({ actionEvents: ['began web'] })).toEqual([`action never ran to its end: ${ACTION}`]);
  });
});

test('the operator imports an object, retries an action, and approves the plan of a refused recovery', async () => {
  const doubts = [
    { address: WEB, action: 'create' },
    { address: ACTION, action: 'invoke' },
  ];
  const interrupted = { stateVersion: null, inDoubt: [WEB, ACTION], interruption: { at: 'noon', doubts } };
  let status: object = interrupted;
  const calls: unknown[] = [];
  const instance = {
    status: async () => status,
    async recover({ imports, retry }: { imports: object; retry: boolean }) {
      calls.push({ imports, retry });
      status = { ...interrupted, pendingPlan: { id: 'plan-1', summary: '1 to add' } };
      throw Object.assign(new Error('It goes beyond the approved plan.'), { code: 'refused' });
    },
    async approve(id: string) {
      calls.push(id);
      status = { status: 'ready' };
    },
  };
  const told = await operate({
    instance,
    cloud: { world: () => ({ live: [web('o1')] }) },
    recovery: 'import',
    isDone: (now: { status?: string }) => now.status === 'ready',
    runAgain: () => expect.unreachable(),
    signal: new AbortController().signal,
    onError: () => undefined,
  });
  expect(calls).toEqual([{ imports: { [WEB]: '/objects/o1' }, retry: true }, 'plan-1']);
  expect(told).toMatchObject({ inDoubt: [WEB, ACTION], imported: ['o1'], approvals: ['1 to add'], stuck: [] });
});

test.each([
  ['--count many', '--count must be a whole number'],
  ['--scenario upgrade', '--scenario must be one or more of create,'],
  ['--scenario actions --engine tofu', 'does not run on --engine tofu'],
  ['--seeds 4 --recovery retry', 'takes no --recovery'],
])('the chaos run refuses %s', async (args, message) => {
  expect(await chaos(...args.split(' '))).toMatchObject({ exitCode: 1, stderr: expect.stringContaining(message) });
});
