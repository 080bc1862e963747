import * as z from 'zod';
import { follow } from '../../client/follow.js';
import { plainState } from '../../formats/state/saved.js';
import { parseSettingsChange } from '../../model/instance-settings.js';
import type { AdoptionEvent, AdoptionReport, AdoptionRow } from '../../service/adoption/types.js';
import type { Upload } from '../../service/backend.js';
import { withoutOldManifest } from '../../service/operate.js';
import { each, STATES_AT_ONCE } from '../../store/each.js';
import type { Gate } from '../gate.js';
import { SERVER_LIMITS } from '../limits.js';
import { relayOperation } from '../relay.js';
import { type Route, route } from '../route.js';
import { requireSandbox } from '../sandboxing.js';
import { listOf } from '../schemas/collections.js';
import { base64, bytesOf, count, flag, mapOf, name, names, reason, strict, text, texts } from '../schemas/common.js';
import { adoptedInput, files, input, templates } from '../schemas/input.js';
import { settings } from '../schemas/settings.js';
import { authorizeRows } from '../steps.js';
import { readFiles, readUpload } from '../uploads.js';

const message = z.string().max(100_000);
const fromModule = text.optional();

const row = z.union([
  strict({
    ...{ name, needs: names, input, templates: templates.optional(), settings: settings.optional() },
    secrets: mapOf(text).optional(),
    lacks: message.optional(),
    source: z.union([
      strict({ state: base64, file: text, fromModule }),
      strict({ instance: name }),
      strict({ unread: message, missing: z.boolean() }),
    ]),
  }),
  strict({ name, needs: names, fault: message }),
]);

const adoptOne = route({
  method: 'POST',
  path: '/api/v1/instances/:name/adopt',
  summary: 'Take over a state that something else has managed, and plan',
  returns: 'As `tempeh adopt --json`, after the events of an operation',
  rule: { action: 'operate', on: 'instance or new' },
  audit: 'adopt',
  repeat: 'follow',
  numbered: true,
  uploads: true,
  body: strict({
    upload: strict({ input: adoptedInput, files }),
    state: base64,
    settings: settings.optional(),
    placing: strict({ fromModule }).optional(),
    ...{ fromPulumi: flag, notes: texts.optional(), log: flag, reason },
  }),
  async authorize({ server, gate, params, body }) {
    const row = await asPrepared(gate, { name: params.name, settings: body.settings });
    await authorizeRows(gate, [row], { action: 'operate', creates: true });
    await requireSandbox(server, gate);
  },
  async handle(call) {
    const { placing, log, fromPulumi = false, notes = [], ...body } = call.body;
    const adoption = {
      ...{ name: call.params.name, placing, log, fromPulumi, notes },
      upload: readUpload(body.upload) as Upload,
      state: await plainState(bytesOf(body.state)),
      settings: body.settings && parseSettingsChange(body.settings),
    };
    return relayOperation(call, (signal) => call.backend.adopt(adoption, signal));
  },
});

function adoptMany(dryRun: boolean): Route {
  const action = dryRun ? 'plan' : 'operate';
  return route({
    method: 'POST',
    path: dryRun ? '/api/v1/adopt/dry-run' : '/api/v1/adopt',
    summary: dryRun ? "Plan the adoption of a manifest's rows, and store nothing" : "Adopt a manifest's rows",
    returns: 'As `tempeh adopt -f --json`, after an `outcome` event for each row',
    rule: { action, on: 'visible' },
    audit: 'adopt',
    repeat: 'follow',
    uploads: true,
    body: strict({
      ...{ rows: listOf(row, SERVER_LIMITS.steps), files },
      ...{ strayFiles: texts.optional(), concurrency: count.optional(), reason },
    }),
    async authorize({ server, gate, body }) {
      const sound = body.rows.filter((one) => 'source' in one);
      await gate.expect(sound.length);
      const rows = await each(sound, (one) => asPrepared(gate, one));
      const work = { action, only: dryRun ? 'preview' : undefined } as const;
      await authorizeRows(gate, rows, { ...work, creates: true });
      const own = new Set(rows.map((one) => one.name));
      const faulty = new Set(body.rows.flatMap((one) => ('fault' in one ? one.name : [])));
      await each(rows, async ({ name: instance, needs, source, settings: change = {} }) => {
        for (const need of needs) {
          const isComing = own.has(need) || (faulty.has(need) && !(await gate.exists(need)));
          if (!isComing) await gate.instance(need, 'read');
        }
        if (!('instance' in source)) return;
        // The new instance gets that one's state and guards, so the row is judged as a change to that one too.
        const asked = parseSettingsChange(change);
        await gate.work(source.instance, { ...work, settings: asked, beside: own });
        // It also gets the pools that the row leaves out. Without that one's plan pool, it plans in the other.
        const donor = (await gate.recordOf(source.instance))?.settings;
        const { pool = donor?.pool, planPool = donor?.planPool } = asked;
        await gate.work(instance, { ...work, creates: true, settings: { ...asked, pool, planPool }, beside: own });
      });
      await requireSandbox(server, gate);
    },
    async handle({ backend, body, emit }) {
      const inputs = body.rows.flatMap((one) => ('source' in one ? one.input : []));
      const { strayFiles = [], concurrency } = body;
      const rows = await each(body.rows, readRow, STATES_AT_ONCE);
      const call = { rows, files: readFiles(inputs, body.files), strayFiles, concurrency, dryRun };
      // It goes on without its caller, since no signal could stop it between two rows and spare those under way.
      return follow<AdoptionEvent, AdoptionReport>(backend.adoptRows(call), emit);
    },
  });
}

/** With the settings that its operation will carry. */
async function asPrepared<R extends { name: string; settings?: unknown }>(gate: Gate, given: R) {
  const asked = given.settings ? parseSettingsChange(given.settings) : undefined;
  return { ...given, settings: withoutOldManifest(await gate.recordOf(given.name), asked) };
}

async function readRow(given: z.infer<typeof row>): Promise<AdoptionRow> {
  if (!('source' in given)) return given;
  const { source } = given;
  return {
    ...given,
    settings: given.settings && parseSettingsChange(given.settings),
    source: 'state' in source ? { ...source, state: await plainState(bytesOf(source.state), source.file) } : source,
  };
}

export const adoptionRoutes = [adoptOne, adoptMany(false), adoptMany(true)];
