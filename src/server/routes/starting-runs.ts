import * as z from 'zod';
import { follow } from '../../client/follow.js';
import { actionOf } from '../../model/audit.js';
import { LONGEST_MS } from '../../model/duration.js';
import type { RunKind } from '../../model/fleet/run.js';
import { parseSettingsChange } from '../../model/instance-settings.js';
import type { RunCall, RunQuestion } from '../../service/backend.js';
import { noSuchReview } from '../../service/fleet/saved-review.js';
import type { RunEvent, RunReport } from '../../service/fleet/types.js';
import { each } from '../../store/each.js';
import { runOfReview } from '../../store/reviews.js';
import { RunFolder } from '../../store/run-folder.js';
import { forbidden } from '../errors.js';
import type { Gate } from '../gate.js';
import { SERVER_LIMITS } from '../limits.js';
import { type Route, route } from '../route.js';
import { bringsCode, requireSandbox } from '../sandboxing.js';
import { listOf } from '../schemas/collections.js';
import { count, flag, mapOf, name, names, reason, strict, text } from '../schemas/common.js';
import { files, input, templates } from '../schemas/input.js';
import { settings } from '../schemas/settings.js';
import { authorizeSteps } from '../steps.js';
import { readFiles, refuseModuleInRollback } from '../uploads.js';
import { allowedRuns } from './fleet-reading.js';

const step = strict({ name, input, needs: names });
const row = step.extend({
  templates: templates.optional(),
  settings: settings.optional(),
  secrets: mapOf(text).optional(),
  lacks: z.string().max(100_000).optional(),
});
const stepsOf = <T>(one: z.ZodType<T>) => listOf(one, SERVER_LIMITS.steps);

const wave = z.union([strict({ count: count.min(1) }), strict({ percent: z.number().positive().max(100) })]);
const PACE = {
  waves: listOf(wave, 100),
  maxFailures: count,
  verify: z.boolean(),
  bakeMs: count.max(LONGEST_MS),
  onFailure: z.literal('rollback'),
};
const MANIFEST = { files, orphans: names, manifest: name };
const UP = { ...MANIFEST, ...PACE, steps: stepsOf(row), passedOver: count, changed: z.boolean(), reviewed: name };
const OTHERS = { takeOver: z.boolean(), undoes: strict({ id: name, input }) };
type Request = Partial<z.infer<z.ZodObject<typeof UP & typeof OTHERS>>>;

const REQUESTS: Record<RunKind, z.ZodType<Request>> = {
  up: strict(UP).partial(),
  down: strict({ ...MANIFEST, steps: stepsOf(step) }).partial(),
  rollout: strict({ files, ...PACE, steps: stepsOf(step), takeOver: OTHERS.takeOver }).partial(),
  undo: strict({ undoes: OTHERS.undoes }),
};

const HOW = {
  concurrency: count.optional(),
  consent: flag.describe('Approve it in advance. Otherwise it waits at each `asks` event'),
  awaitApproval: flag.describe("Send no `asks`, and wait for someone else's approval"),
  detach: flag.describe('Answer once it is approved, or with `awaitApproval` once it is planned'),
  saveAs: name.optional().describe('Keep a dry run of `up` as a review under this key'),
  events: flag,
  reason,
};

function startRoute(kind: RunKind, dryRun: boolean): Route {
  const work = dryRun ? ({ action: 'plan', only: 'preview' } as const) : ({ action: 'operate' } as const);
  return route({
    method: 'POST',
    path: `/api/v1/${kind}${dryRun ? '/dry-run' : ''}`,
    summary: dryRun
      ? `Preview \`${actionOf(kind)}\``
      : `Start \`${actionOf(kind)}\`, or join the same one, and follow it`,
    returns: "The run's report, after its events",
    rule: { action: work.action, on: 'visible' },
    audit: actionOf(kind),
    repeat: 'follow',
    uploads: true,
    body: strict({ request: REQUESTS[kind], ...HOW }),
    async authorize({ server, gate, body: { request, saveAs } }) {
      const { steps = [], orphans = [], undoes, reviewed } = request;
      if (undoes) await gate.run(undoes.id, work.action);
      const undone = undoes && (await new RunFolder(gate.store, undoes.id).run()).steps;
      await authorizeSteps(gate, kind, undone?.map((one) => ({ name: one.name })) ?? steps, work);
      // A run compares their specs with its rows, to warn of a rename.
      await gate.expect(orphans.length);
      await each(orphans, (orphan) => gate.instance(orphan, 'read'));
      if (reviewed !== undefined && !(await seesReview(gate, reviewed))) throw noSuchReview(reviewed);
      const replaced = saveAs !== undefined && (await runOfReview(gate.store, saveAs));
      if (replaced && !(await allowedRuns(gate, 'plan')(replaced)))
        throw forbidden(`The key ${saveAs} names a review of instances that you may not plan. Choose another.`);
      if (inputsOf(request).some(bringsCode)) await requireSandbox(server, gate);
    },
    handle({ backend, body: { request, consent = false, events = false, reason: _, ...how }, emit, signal }) {
      const { steps = [], orphans = [], waves = [] } = request;
      refuseModuleInRollback(request.undoes?.input);
      const parsed = steps.map((one) => (one.settings ? { ...one, settings: parseSettingsChange(one.settings) } : one));
      const read = { kind, orphans, waves, steps: parsed, files: readFiles(inputsOf(request), request.files ?? {}) };
      const call = { ...how, request: { ...request, ...read }, consent, events, dryRun } as RunCall;
      return follow<RunEvent | RunQuestion, RunReport>(backend.startRun(call, signal), emit);
    },
  });
}

const inputsOf = ({ steps = [], undoes }: Request) => [...steps, ...(undoes ? [undoes] : [])].map((one) => one.input);

async function seesReview(gate: Gate, key: string): Promise<boolean> {
  return allowedRuns(gate, 'read')((await runOfReview(gate.store, key)) ?? key);
}

export const startingRoutes = (Object.keys(REQUESTS) as RunKind[]).flatMap((kind) => [
  startRoute(kind, false),
  startRoute(kind, true),
]);
