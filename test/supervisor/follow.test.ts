import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { readSettings } from '../../src/model/settings.js';
import { Journal } from '../../src/store/journal.js';
import { openStore } from '../../src/store/open.js';
import { followJournal } from '../../src/supervisor/follow.js';
import { scratch } from '../support/tools.js';

const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }));

test('a follower seals by the longer of its own lease and that of the supervisor', async () => {
  const [patient, hasty] = [new Journal(store, 'a', 'patient'), new Journal(store, 'a', 'hasty')];
  await patient.take(0, { kind: 'start', writer: 'w', leaseMs: 3_600_000 });
  await hasty.take(0, { kind: 'start', writer: 'w', leaseMs: 300 });
  const follow = (journal: Journal) =>
    followJournal(journal, { leaseMs: 1, pollMs: 5, signal: new AbortController().signal });

  const following = follow(patient);
  await follow(hasty);
  expect((await hasty.read(1))?.kind).toBe('seal');
  expect(await patient.take(1, { kind: 'end', writer: 'w' })).toBe(true);
  await following;
});

test('a store that hangs for longer than the lease, and then answers, does not count as silence', async () => {
  const journal = new Journal(store, 'a', 'hung');
  await journal.take(0, { kind: 'start', writer: 'w', leaseMs: 1000 });
  const read = journal.read.bind(journal);
  let looks = 0;
  journal.read = async (slot) => {
    if (slot === 1) looks += 1;
    if (slot === 1 && looks === 2) await sleep(1200);
    // The supervisor's own write lands only after the look that hung.
    if (slot === 1 && looks === 3) await journal.take(1, { kind: 'end', writer: 'w' });
    return read(slot);
  };
  await followJournal(journal, { leaseMs: 1000, pollMs: 5, signal: new AbortController().signal });
  expect((await read(1))?.kind).toBe('end');
});
