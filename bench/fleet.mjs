// `up` and a rollout over fleets of small instances: whether time per instance stays level, and what history they take.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { scratch, startRig } from './rig.mjs';
import { sum } from './support.mjs';

const MODULE = `
variable "name" { type = string }
variable "release" { default = "1" }
resource "terraform_data" "app" { input = "\${var.name}@\${var.release}" }
`;
const PROJECTED = 10_000;

/**
 * The length of each history of a workflow, which has several if it continued as new.
 * @param {import('@temporalio/client').Client} client @param {string} workflowId
 */
async function historiesOf(client, workflowId) {
  const lengths = [];
  /** @type {string | undefined} */
  let runId;
  do {
    const { events } = await client.workflow.getHandle(workflowId, runId).fetchHistory();
    lengths.push(events?.length ?? 0);
    runId = events?.[0]?.workflowExecutionStartedEventAttributes?.continuedExecutionRunId ?? undefined;
  } while (runId);
  return lengths;
}

/** @param {number} size */
async function measure(size) {
  const dir = scratch();
  const names = Array.from({ length: size }, (_, index) => `tenant-${index}`);
  const file = join(dir, 'tempeh.yaml');
  const rows = names.map((name) => `  ${name}: { inputs: { name: ${name} } }\n`).join('');
  writeFileSync(file, `defaults: { module: ./, labels: { fleet: bench } }\ninstances:\n${rows}`);
  writeFileSync(join(dir, 'main.tf'), MODULE);

  const rig = await startRig();
  const client = rig.temporal;
  const commands = {
    up: () => rig.tempeh.up({ file }),
    rollout: () => rig.tempeh.rollout({ labels: { fleet: 'bench' }, inputs: { release: '2' } }),
  };
  try {
    // The engine's first run on a worker probes it, which is no part of any fleet's cost.
    await rig.tempeh.instance('warm').apply({ module: dir, inputs: { name: 'warm' } });
    const results = [];
    let earlier = 0;
    for (const [command, start] of Object.entries(commands)) {
      const began = performance.now();
      const report = await start();
      const took = (performance.now() - began) / 1000;
      if (!report.ok) throw new Error(`The ${command} is ${report.status}: ${JSON.stringify(report.instances)}`);
      const own = await historiesOf(client, `tempeh-rollout/${report.id}`);
      const theirs = [];
      for (const name of names) theirs.push(...(await historiesOf(client, `tempeh/${name}`)));
      results.push({ command, size, took, own: sum(own), theirs: sum(theirs) - earlier, longest: Math.max(...theirs) });
      console.error(`Measured: ${command} over ${size} instances, in ${took.toFixed(0)} s`);
      earlier = sum(theirs);
    }
    return results;
  } finally {
    await rig.stop();
  }
}

export async function fleet({ sizes = [10, 100] } = {}) {
  /** @type {Awaited<ReturnType<typeof measure>>} */
  const results = [];
  for (const size of sizes) results.push(...(await measure(size)));
  const rows = ['up', 'rollout'].flatMap((command) => {
    const runs = results.filter((result) => result.command === command);
    const [first, last] = [runs[0], runs.at(-1)];
    if (!first || !last) return [];
    // An instance's own history does not depend on the fleet. The run's is extended along the line through its sizes.
    const slope = first.size === last.size ? last.own / last.size : (last.own - first.own) / (last.size - first.size);
    return runs.map(({ size, took, own, theirs, longest }) =>
      [
        command,
        size,
        (took / size).toFixed(2),
        (own / size).toFixed(2),
        Math.round(theirs / size),
        Math.max(own, longest),
        Math.max(Math.round(own + Math.max(slope, 0) * (PROJECTED - size)), longest),
      ].map(String),
    );
  });
  return {
    title: 'Fleets of one-resource instances (Temporal allows 51,200 events a history)',
    header: [
      'Command',
      'Instances',
      'Seconds each',
      "Run's events each",
      "Instance's own events",
      'Largest history',
      'At 10,000',
    ],
    rows,
  };
}
