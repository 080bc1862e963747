// What a pull request that changes one row of a large manifest waits for, against a plan of that row alone.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { readSettings } from '#dist/model/settings.js';
import { each } from '#dist/store/each.js';
import { openStore } from '#dist/store/open.js';
import { readRecord, writeRecord } from '#dist/store/records.js';
import { addVersion } from '#dist/store/versions.js';
import { compare, HEADER } from './compare.mjs';
import { scratch, startRig } from './rig.mjs';

/** @import { PinnedSpec } from '#dist/model/pinned-spec.js' */

const ROWS = 1000;
const MODULE = `
variable "name" { type = string }
variable "size" { type = string }
resource "terraform_data" "app" { input = var.size }
`;

/**
 * Copies a real instance under other names, each with a stored spec of its own.
 * @param {import('./rig.mjs').Rig} rig @param {string} original @param {string[]} names
 */
async function copy(rig, original, names) {
  const store = await openStore(readSettings(rig.env));
  const record = await readRecord(store, original);
  if (!record?.head || !record.deployment) throw new Error('The original was not applied.');
  const { head: first } = record;
  const spec = JSON.stringify(/** @type {PinnedSpec} */ (await store.getJsonBlob(record.deployment)));
  await each(names, async (name) => {
    const deployment = await store.putJsonBlob(JSON.parse(spec.replaceAll(original, name)));
    const head = await addVersion(store, name, { ...first, deployment });
    await writeRecord(store, { ...record, name, deployment, head });
  });
}

/** @param {{ rounds: number }} options */
export async function review({ rounds }) {
  const rig = await startRig();
  const dir = scratch();
  const file = join(dir, 'tempeh.yaml');
  const [first = '', ...others] = Array.from({ length: ROWS }, (_, index) => `tenant-${index}`);
  /** @param {string[]} names @param {string} size The first row's. */
  const write = (names, size) => {
    const rows = names.map(
      (name) => `  ${name}:\n    inputs: { name: ${name}, size: ${name === first ? size : 'small'} }\n`,
    );
    writeFileSync(
      file,
      `name: bench\ndefaults: { module: ./app, labels: { fleet: bench } }\ninstances:\n${rows.join('')}`,
    );
  };
  mkdirSync(join(dir, 'app'));
  writeFileSync(join(dir, 'app/main.tf'), MODULE);
  write([first], 'small');
  await rig.tempeh.up({ file });
  await copy(rig, first, others);
  write([first, ...others], 'large');

  const row = await compare(rig, {
    name: `\`up --dry-run --changed\`, 1 row of ${ROWS.toLocaleString('en')}, against \`tempeh plan\` of it`,
    goal: '3',
    rounds,
    async ours() {
      const { instances } = JSON.parse((await rig.cli('up', '-f', file, '--dry-run', '--changed', '--json')).stdout);
      if (instances.length !== 1) throw new Error(`It took ${instances.length} rows, not one.`);
    },
    theirs: () => rig.cli('plan', first, '--var', 'size=large', '--preview'),
  });
  await rig.stop();
  return { title: 'Reviewing one changed row', header: HEADER, rows: [row] };
}
