import { parseSettingsChange } from '../../model/instance-settings.js';
import { repairIfDamaged } from '../../service/operate.js';
import { selectInstances } from '../../service/select.js';
import { each } from '../../store/each.js';
import type { Gate } from '../gate.js';
import { route } from '../route.js';
import { bringsCode, requireSandbox } from '../sandboxing.js';
import { base64, bytesOf, count, flag, labels, name, onlyReason, reason, strict } from '../schemas/common.js';
import { upload } from '../schemas/input.js';
import { settings } from '../schemas/settings.js';
import { readUpload } from '../uploads.js';

const INSTANCE = '/api/v1/instances/:name';
const once = { method: 'POST', repeat: 'answer' } as const;
const STATE_CHANGE = '`{operationId, changed, stateVersion, added, removed}`';

export const controlRoutes = [
  route({
    ...once,
    path: `${INSTANCE}/cancel`,
    summary: 'Stop an operation and wait for it to end, or give up a check-out',
    returns: '`{cancelled}`',
    rule: { action: 'operate', on: 'instance' },
    audit: 'cancel',
    body: strict({ force: flag, operationId: name.optional(), unlessChanging: flag, reason }),
    handle: ({ backend, params, body }) => backend.cancel(params.name, body),
  }),
  route({
    ...once,
    path: `${INSTANCE}/repair`,
    summary: 'Write a damaged record anew. Unlike `recover`, it does nothing with a sound one',
    returns: '`{repaired}`',
    rule: { action: 'administer', on: 'instance' },
    audit: 'recover',
    body: onlyReason,
    handle: async ({ session, params }) => ({ repaired: await repairIfDamaged(session, params.name) }),
  }),
  route({
    ...once,
    path: `${INSTANCE}/release`,
    summary: 'Give up a check-out that you have just made',
    returns: 'Nothing',
    rule: { action: 'administer', on: 'instance' },
    audit: 'cancel',
    body: onlyReason,
    handle: ({ backend, params }) => backend.releaseCheckOut(params.name),
  }),
  route({
    ...once,
    path: `${INSTANCE}/set`,
    summary: 'Change settings. To weaken a guard, or change a pool or a label that a grant selects by, takes an admin',
    returns: 'Nothing',
    rule: { action: 'operate', on: 'instance' },
    audit: 'set',
    body: strict({ settings, reason }),
    authorize: ({ gate, params, body }) =>
      gate.work(params.name, { action: 'operate', settings: parseSettingsChange(body.settings) }),
    handle: ({ backend, params, body }) => backend.changeSettings(params.name, parseSettingsChange(body.settings)),
  }),
  route({
    ...once,
    path: `${INSTANCE}/state/push`,
    summary: 'Check a state in',
    returns: STATE_CHANGE,
    rule: { action: 'administer', on: 'instance' },
    audit: 'state push',
    uploads: true,
    body: strict({ state: base64, force: flag, reason }),
    // A state names the providers that are to read it.
    async authorize({ server, gate, params }) {
      await gate.work(params.name, { action: 'administer' });
      await requireSandbox(server, gate);
    },
    handle: ({ backend, params, body }) => backend.checkInState(params.name, bytesOf(body.state), body),
  }),
  route({
    ...once,
    path: `${INSTANCE}/state/restore`,
    summary: "Commit an old version's content under the next serial",
    returns: STATE_CHANGE,
    rule: { action: 'administer', on: 'instance' },
    audit: 'state restore',
    body: strict({ version: count, force: flag, reason }),
    authorize: ({ gate, params }) => gate.work(params.name, { action: 'administer' }),
    handle: ({ backend, params, body }) => backend.restoreState(params.name, body.version, body),
  }),
  route({
    ...once,
    path: '/api/v1/refresh',
    summary: 'Refresh the live instances with some labels',
    returns: 'As `tempeh refresh --label --json`',
    rule: { action: 'operate', on: 'visible' },
    audit: 'refresh',
    uploads: true,
    body: strict({ labels, upload: upload.optional(), reason }),
    async authorize({ server, gate, body }) {
      await operateAll(gate, body.labels);
      if (bringsCode(body.upload?.input ?? {})) await requireSandbox(server, gate);
    },
    handle: ({ backend, body }) =>
      backend.refreshMany(body.labels, readUpload(body.upload) ?? { input: {}, files: {} }),
  }),
  route({
    ...once,
    path: '/api/v1/check',
    summary: 'Check one instance for drift, or the live ones with some labels',
    returns: 'As `tempeh check --json`',
    rule: { action: 'operate', on: 'visible' },
    audit: 'check',
    body: strict({ name: name.optional(), labels: labels.optional(), full: flag, reason }),
    authorize: ({ gate, body }) =>
      body.name === undefined ? operateAll(gate, body.labels) : gate.work(body.name, { action: 'operate' }),
    handle: ({ backend, body }) => backend.check(body),
  }),
];

/** To pass over one that the caller sees would look like success, so the whole request is refused. */
async function operateAll(gate: Gate, wanted: Record<string, string> | undefined): Promise<void> {
  const { records } = await selectInstances(gate.store, { labels: wanted, live: true });
  const visible = records.filter((record) => gate.may({ action: 'read', on: record.settings.labels }));
  await gate.expect(visible.length);
  await each(visible, (record) => gate.work(record.name, { action: 'operate' }));
}
