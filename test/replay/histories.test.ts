import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { bookkeepingActivities } from '../../dist/activities/bookkeeping.js';
import { fleetActivities } from '../../dist/activities/fleet/index.js';
import { hostActivities, sharedActivities } from '../../dist/activities/index.js';
import { sweepActivities } from '../../dist/activities/sweep.js';
import * as workflows from '../../src/workflows/index.js';
import { RELEASES, recorded } from './releases.js';

interface Event {
  activityTaskScheduledEventAttributes?: { activityType: { name: string } };
  markerRecordedEventAttributes?: { details: Record<string, { payloads: [{ data: string }] }> };
}

interface Run {
  type: string;
  workflowId: string;
  history: { events: Event[] };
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

/** The activity that an event shows, or the patch. */
function nameIn(event: Event): string | undefined {
  const { data, 'patch-data': patch } = event.markerRecordedEventAttributes?.details ?? {};
  const payload = (data ?? patch)?.payloads[0].data;
  const marker = payload && JSON.parse(Buffer.from(payload, 'base64').toString());
  return marker ? (marker.activity_type ?? marker.id) : event.activityTaskScheduledEventAttributes?.activityType.name;
}

/** No release has these yet. Play each in scripts/scenarios/, and empty this when the next one is recorded. */
const UNRELEASED: string[] = [];

test('every released workflow, activity and patch is in a recorded history', () => {
  const factories = [bookkeepingActivities, fleetActivities, hostActivities, sharedActivities, sweepActivities];
  const patches = readFileSync(new URL('../../src/workflows/patches.ts', import.meta.url), 'utf8');
  const names = new Set([
    ...Object.keys(workflows),
    ...factories.flatMap((factory) => Object.keys(factory({}, {}))),
    ...(patches.match(/(?<=patched\(')[^']+/g) ?? []),
  ]);
  const played = new Set(
    RELEASES.flatMap(runsOf).flatMap(({ type, history }) => [type, ...history.events.map(nameIn)]),
  );
  expect(new Set([...names].filter((name) => !played.has(name)))).toEqual(new Set(UNRELEASED));
});

test.each(RELEASES)('the histories of %s replay', async (release) => {
  expect(await failuresOf(runsOf(release))).toEqual([]);
});

test('a history that took another path does not', async () => {
  const run = RELEASES.flatMap(runsOf).find((each) => JSON.stringify(each).includes('"pushState"'));
  const altered = JSON.parse(JSON.stringify(run).replace('"name":"pushState"', '"name":"another"'));
  expect(await failuresOf([altered])).toHaveLength(1);
});
