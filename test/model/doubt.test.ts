import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { Action, Change, PlannedStep } from '../../src/model/changes.js';
import { beyondApproval, type Doubt, type Evidence, judgeDoubt, needsDecision } from '../../src/model/doubt.js';
import type { JournalRecord } from '../../src/model/journal.js';

const step = (address: string, more: Partial<PlannedStep> = {}): PlannedStep => ({
  address,
  type: 't',
  action: 'create',
  builtin: false,
  provisioned: false,
  after: [],
  ...more,
});
const record = (kind: JournalRecord['kind'], more: Partial<JournalRecord> = {}) => ({ kind, writer: 'w', ...more });
const events = (steps: PlannedStep[]) => steps.map(({ address, action }) => ({ address, action }));
const evidence = (present: string[], fresh = present): Evidence => ({
  present: (address) => present.includes(address),
  isNew: (address) => fresh.includes(address),
});

/** How far a create had got when its run died. */
const [WAITING, BEGUN, STORED_EARLY, COMPLETE, SAVED] = [0, 1, 2, 3, 4];

const crashes = fc.record({
  holding: fc.boolean(),
  supervisorLived: fc.boolean(),
  creates: fc.array(
    fc.record({
      builtin: fc.boolean(),
      provisioned: fc.boolean(),
      waitsFor: fc.option(fc.nat()),
      stage: fc.integer({ min: WAITING, max: SAVED }),
      journalled: fc.boolean(),
    }),
    { minLength: 1, maxLength: 8 },
  ),
});

/** Plays a crash out by the rules that the engine, the proxy and the supervisor keep. */
function play({ holding, supervisorLived, creates }: typeof crashes extends fc.Arbitrary<infer T> ? T : never) {
  const played: { step: PlannedStep; stage: number; known: boolean }[] = [];
  for (const [index, { builtin, provisioned, waitsFor, journalled, ...wish }] of creates.entries()) {
    const before = waitsFor === null ? undefined : played[waitsFor % creates.length];
    const stage = before && before.stage < COMPLETE ? WAITING : wish.stage;
    const stored = stage === STORED_EARLY || stage === SAVED;
    const known = stage > WAITING && (journalled || supervisorLived || stored || (holding && !builtin));
    played.push({
      step: step(`t.r${index}`, { builtin, provisioned, after: before ? [before.step.address] : [] }),
      stage,
      known,
    });
  }
  const those = (holds: (one: (typeof played)[number]) => boolean) => played.filter(holds).map((one) => one.step);
  const records = [
    record('start'),
    record('alive', { holding }),
    record('intent', {
      started: events(those(({ known }) => known)),
      completed: events(those(({ stage }) => stage === SAVED)),
    }),
    supervisorLived ? record('end', { ending: { killed: true, unanswered: [] } }) : record('seal'),
  ];
  const present = those(({ stage }) => stage === STORED_EARLY || stage === SAVED).map(({ address }) => address);
  const judgement = judgeDoubt({ steps: those(() => true), records, destroyProvisioners: false }, evidence(present));
  return { played, ...judgement, named: judgement.inDoubt.map(({ address }) => address) };
}

describe('over seeded crashes', () => {
  const always = (holds: (outcome: ReturnType<typeof play>, crash: Parameters<typeof play>[0]) => void) =>
    fc.assert(
      fc.property(crashes, (crash) => holds(play(crash), crash)),
      { seed: 4, numRuns: 1000 },
    );

  test('every create that began and is not saved is named', () => {
    always(({ played, named }) => {
      for (const { step, stage } of played) {
        const matters = step.provisioned || !step.builtin;
        if (matters && (stage === BEGUN || stage === COMPLETE)) expect(named).toContain(step.address);
      }
    });
  });

  test('an object is tainted exactly when it was stored before its provisioner finished', () => {
    always(({ played, taint }) => {
      const halfMade = played.filter(({ step, stage }) => step.provisioned && stage === STORED_EARLY);
      expect(taint).toEqual(halfMade.map(({ step }) => step.address));
    });
  });

  test('nothing saved is named, nor anything that the proxy would have held', () => {
    always(({ played, named, finished }, { holding }) => {
      for (const { step, stage } of played) {
        if (stage === SAVED) expect(finished).toContain(step.address);
        if (stage === SAVED || (stage === WAITING && holding && !step.builtin))
          expect(named).not.toContain(step.address);
      }
    });
  });
});

describe('a sealed journal', () => {
  const judge = (steps: PlannedStep[], seen: Evidence, destroyProvisioners = false) => {
    const records = [record('start'), record('alive', { holding: true, started: events(steps) }), record('seal')];
    return judgeDoubt({ steps, records, destroyProvisioners }, seen);
  };

  test('leaves nothing in doubt if the engine had not been started', () => {
    const run = { steps: [step('t.a')], records: [record('start'), record('seal')], destroyProvisioners: false };
    expect(judgeDoubt(run, evidence([])).inDoubt).toEqual([]);
  });

  test('taints a provisioned replacement that cannot be told from the old object', () => {
    const judged = judge([step('t.a', { action: 'replace', provisioned: true })], evidence(['t.a'], []));
    expect(judged).toMatchObject({ taint: ['t.a'], inDoubt: [{ address: 't.a', recorded: false }] });
  });

  test('drops the old address of a move only once the new one is there', () => {
    const moved = [step('t.new', { action: 'update', previousAddress: 't.old' })];
    expect(judge(moved, evidence(['t.old', 't.new'])).remove).toEqual(['t.old']);
    expect(judge(moved, evidence(['t.old'])).remove).toEqual([]);
  });

  test('does not call a delete finished while its object is still at the address that it moved from', () => {
    const doomed = [step('t.new', { action: 'delete', previousAddress: 't.old', provisioned: true })];
    expect(judge(doomed, evidence(['t.old']), true).inDoubt).toMatchObject([{ provisioner: true }]);
  });

  test('needs no decision for updates and deletes', () => {
    const { inDoubt } = judge(
      [step('t.a', { action: 'update' }), step('t.b', { action: 'delete' })],
      evidence(['t.a', 't.b']),
    );
    expect(inDoubt.map(needsDecision)).toEqual([false, false]);
  });
});

test('a create whose last event was lost to a full disk is settled by the state', () => {
  const steps = [step('t.a'), step('t.b')];
  const ending = { killed: false, unanswered: ['t.a', 't.b'] };
  const records = [record('start'), record('alive', { holding: true }), record('end', { ending })];
  const judged = judgeDoubt({ steps, records, destroyProvisioners: false }, evidence(['t.a']));
  expect(judged).toMatchObject({ finished: ['t.a'], inDoubt: [{ address: 't.b' }] });
});

describe('an approval', () => {
  const change = (action: Action, paths: string[] = [], more: Partial<Change> = {}): Change => ({
    address: 't.a',
    action,
    reason: null,
    attributes: paths.map((path) => ({ path })),
    ...more,
  });
  const halfMade: Doubt = { address: 't.a', action: 'create', provisioner: true, recorded: true };

  test.each([
    ['the rest of a replacement', change('replace'), change('create'), {}, true],
    ['replacing what was half provisioned', change('create'), change('replace'), { inDoubt: [halfMade] }, true],
    ['replacing what is imported', change('create'), change('replace', [], { importing: true }), {}, false],
    ['making a finished create again', change('create'), change('create'), { finished: ['t.a'] }, false],
    ['an update that became a replacement', change('update'), change('replace'), {}, false],
    ['part of an update', change('update', ['x', 'y']), change('update', ['y.z']), {}, true],
    ['an update of other attributes', change('update', ['x']), change('update', ['y']), {}, false],
    ['another address', change('delete'), change('delete', [], { address: 't.b' }), {}, false],
  ])('and %s', (_, first, next, report, covered) => {
    expect(beyondApproval([first], { inDoubt: [], finished: [], ...report }, [next])).toEqual(covered ? [] : [next]);
  });
});
