import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import * as workflows from '../../src/workflows/index.js';
import { RELEASES, recorded } from './releases.js';

interface Run {
  type: string;
  workflowId: string;
  history: { events: object[] };
}

const workflowBundle = { codePath: fileURLToPath(new URL('../../dist/workflow-bundle.js', import.meta.url)) };
const FILES = ['histories.json.gz', 'fault-histories.json.gz'];
const runsOf = (release: string) => FILES.flatMap((file) => recorded<Run[]>(release, file));
Runtime.install({ logger: new DefaultLogger('ERROR') });

async function failuresOf(runs: Run[]): Promise<string[]> {
  const failures: string[] = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, runs)) {
    if (error) failures.push(`${workflowId}: ${error.message}`);
  }
  return failures;
}

/** No release has these yet. Empty it when the next one is recorded. */
const UNRELEASED = ['quickCheck'];

test('every released workflow has a recorded history', () => {
  const types = RELEASES.flatMap(runsOf).map(({ type }) => type);
  const missing = Object.keys(workflows).filter((name) => !types.includes(name));
  expect(missing, 'Run it in scripts/release-scenario.mjs, and record again').toEqual(UNRELEASED);
});

test.each(RELEASES)('the histories of %s replay', async (release) => {
  expect(await failuresOf(runsOf(release))).toEqual([]);
});

test('a history that took another path does not', async () => {
  const run = RELEASES.flatMap(runsOf).find((each) => JSON.stringify(each).includes('"pushState"'));
  const altered = JSON.parse(JSON.stringify(run).replace('"name":"pushState"', '"name":"another"'));
  expect(await failuresOf([altered])).toHaveLength(1);
});
