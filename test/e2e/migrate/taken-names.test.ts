import { afterAll, beforeAll, expect, test, vi } from 'vitest';
import { openSession } from '../../../dist/client/client.js';
import { adopt } from '../../../dist/service/adopt.js';
import { adoptRows } from '../../../dist/service/adoption/rows.js';
import { keys } from '../../../dist/store/layout.js';
import { folderWith, startWorld } from '../../support/world.js';

// A server has let team a adopt under a free name, and team b takes it while the adoption goes on.

const module = folderWith({
  'main.tf': 'variable "v" { default = 1 }\nresource "terraform_data" "a" { input = var.v }',
});
const OURS = { labels: { team: 'a' } };
const UNKNOWN = expect.stringContaining('no instance named theirs');
const nothing = async () => undefined;

let session: Awaited<ReturnType<typeof openSession>>;
let upload: { input: object; files: object };
let state: Uint8Array;

beforeAll(async () => {
  const { tempeh, env } = await startWorld();
  const [ours, theirs] = [tempeh.instance('ours'), tempeh.instance('theirs')];
  await Promise.all([
    ours.apply({ module, settings: OURS }),
    theirs.apply({ module, settings: { labels: { team: 'b' } } }),
  ]);
  await theirs.plan({ inputs: { v: 'their next release' } });
  const pulled = JSON.parse(Buffer.from(await ours.state.pull()).toString());
  state = Buffer.from(JSON.stringify({ ...pulled, lineage: 'another' }));
  ({ upload } = await ours.callFor('plan', { module }));
  session = { ...(await openSession({ env }, nothing)), bounds: { visible: [OURS.labels], within: [OURS.labels] } };
});
afterAll(() => session.close());

/** The name `theirs` looks free to the first `reads` reads of its record. */
async function outcomeOf(row: object, dryRun: boolean, reads = 0) {
  const list = session.store.list.bind(session.store);
  let left = reads;
  const spy = vi
    .spyOn(session.store, 'list')
    .mockImplementation(async (key, options) =>
      key === keys.recordsOf('theirs') && left-- > 0 ? [] : list(key, options),
    );
  const rows = [
    { needs: [], input: upload.input, settings: OURS, ...row },
    { name: 'ours', needs: [], input: upload.input, source: { unread: 'It has no file.', missing: true } },
  ];
  const { instances } = await adoptRows(
    session,
    { rows, files: upload.files, strayFiles: [], dryRun },
    nothing,
  ).finally(() => spy.mockRestore());
  expect(instances[1]).toMatchObject({ outcome: 'skipped' });
  return instances[0];
}

test('a row that is refused does not show the pending plan of whoever has its name by then', async () => {
  const found = await outcomeOf({ name: 'theirs', source: { instance: 'ours' } }, false, 1);
  expect(found).toMatchObject({ outcome: 'failed', reason: UNKNOWN, plan: null });
});

test('a dry run takes no pool and no note from such a name', async () => {
  const found = await outcomeOf({ name: 'theirs', source: { state, file: 'theirs.tfstate' } }, true, 1);
  expect(found).toMatchObject({ outcome: 'failed', reason: UNKNOWN, notes: [] });
});

test('a row takes no state from an instance that has passed to another team', async () => {
  const found = await outcomeOf({ name: 'copy', source: { instance: 'theirs' } }, true);
  expect(found).toMatchObject({ outcome: 'failed', reason: UNKNOWN, plan: null });
});

test('a single adoption does not say how the instance under such a name stands', async () => {
  const call = { name: 'theirs', state, upload, settings: OURS, placing: {}, notes: [] };
  await expect(adopt(session, call, nothing)).rejects.toMatchObject({ message: UNKNOWN });
});
