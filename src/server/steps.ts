import { invalid } from '../model/errors.js';
import { describeLink, type Link, linksOf } from '../model/fleet/links.js';
import type { RunKind, Step } from '../model/fleet/run.js';
import { parseSettingsChange } from '../model/instance-settings.js';
import { poolsInUse } from '../model/permissions.js';
import { OutputReader } from '../service/fleet/outputs.js';
import { each } from '../store/each.js';
import { RunFolder } from '../store/run-folder.js';
import { forbidden } from './errors.js';
import type { Gate, Work } from './gate.js';

type Row = Pick<Step, 'name' | 'templates'> & { settings?: unknown };

/** Throws unless the caller may do the work with each row's instance, and may read all that the rows read. */
export async function authorizeRows(gate: Gate, rows: Row[], work: Omit<Work, 'settings' | 'beside'>): Promise<void> {
  const beside = new Set(rows.map(({ name }) => name));
  if (beside.size < rows.length) throw invalid('The request names an instance twice.');
  await gate.expect(rows.length);
  await each(rows, ({ name, settings }) =>
    gate.work(name, { ...work, beside, settings: settings ? parseSettingsChange(settings) : undefined }),
  );
  const outputs = new OutputReader(gate.store);
  const links = rows.flatMap(({ templates }) => linksOf(templates)).filter(({ instance }) => !beside.has(instance));
  const distinct = new Map(links.map((link) => [describeLink(link), link]));
  await each(distinct.values(), (link) => authorizeLink(gate, outputs, link));
}

/** Only `up` makes instances. `down` passes over those that do not exist, and `undo` over those that never came to. */
export async function authorizeSteps(gate: Gate, kind: RunKind, steps: Row[], work: Pick<Work, 'action' | 'only'>) {
  await gate.expect(steps.length);
  const isIdle = async ({ name }: Row) => (kind === 'down' || kind === 'undo') && !(await gate.exists(name));
  const taken = await each(steps, async (step) => ((await isIdle(step)) ? [] : step));
  await authorizeRows(gate, taken.flat(), { ...work, creates: kind === 'up' });
}

/** To let a run go on takes what it would take to start it. */
export async function authorizeApproval(gate: Gate, id: string): Promise<void> {
  const { kind, steps } = await new RunFolder(gate.store, id).run();
  const rows = steps.map(({ name: instance, settings: change }) => ({ name: instance, settings: change }));
  await authorizeSteps(gate, kind, rows, { action: 'operate' });
}

/** An input reaches its module, so a secret output goes only to someone who could reach it by a plan of its own. */
async function authorizeLink(gate: Gate, outputs: OutputReader, link: Link): Promise<void> {
  const { instance, output } = link;
  await gate.instance(instance, 'read');
  const settings = (await gate.recordOf(instance))?.settings ?? { labels: {} };
  const planning = { action: 'plan', on: settings.labels, pools: poolsInUse(settings, settings, 'plan') } as const;
  if (gate.may(planning) || (await outputs.find(link))?.sensitive === false) return;
  throw forbidden(
    `${gate.caller.name} may not read ${instance}.${output}, which is sensitive or has no value yet. That needs the role planner on ${instance}, in the pool that plans it.`,
  );
}
