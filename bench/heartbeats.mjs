// The heartbeats and queries that a worker sends, which Temporal Cloud bills, and how soon a cancel stops an engine.
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch, startRig } from './rig.mjs';
import { sweep } from './scale.mjs';
import { moduleDir, seconds, until } from './support.mjs';
import { startTemporalRelay } from './temporal-relay.mjs';

/** What hangs in each phase. It first writes its process id to `file`. @type {Record<string, (file: string) => string>} */
const HANGING = {
  plan: (file) => `data "external" "slow" { program = ["sh", "-c", "echo $$ > ${file}; exec sleep 300"] }`,
  apply: (file) => `resource "terraform_data" "slow" {
    provisioner "local-exec" { command = "echo $$ > ${file}; exec sleep 300" }
  }`,
};

const BILLED = ['RecordActivityTaskHeartbeat', 'QueryWorkflow'];
const TEN_SECONDS = 'data "external" "slow" { program = ["sh", "-c", "sleep 9; echo {}"] }';

export async function heartbeats() {
  const rig = await startRig({ worker: false });
  const relay = await startTemporalRelay(rig.env.TEMPORAL_ADDRESS ?? '');
  /** @param {() => Promise<unknown>} work */
  const during = async (work) => {
    const before = BILLED.map(relay.calls);
    await work();
    return BILLED.map((method, at) => String(relay.calls(method) - (before[at] ?? 0)));
  };
  try {
    await rig.startWorker({ TEMPORAL_ADDRESS: relay.address });
    const small = rig.tempeh.instance('small');
    await small.apply({ module: moduleDir('small'), inputs: { file: join(scratch(), 'page') } });
    const rows = [['a refresh of two resources', ...(await during(() => small.refresh())), '']];
    const [slow, labels] = [scratch(), { swept: 'yes' }];
    writeFileSync(join(slow, 'main.tf'), TEN_SECONDS);
    await rig.tempeh.instance('checked').apply({ module: slow, settings: { labels } });
    rows.push(['a scheduled check of about 10 s', ...(await during(() => sweep(rig, labels))), '']);
    for (const [phase, configOf] of Object.entries(HANGING)) {
      const [module, file, instance] = [scratch(), join(scratch(), 'pid'), rig.tempeh.instance(phase)];
      writeFileSync(join(module, 'main.tf'), configOf(file));
      await instance.apply({ module, detach: true });
      await until(`the ${phase} hangs`, () => existsSync(file));
      const counts = await during(() => sleep(60_000));
      const process = `/proc/${readFileSync(file, 'utf8').trim()}`;
      const stop = await seconds(() => instance.cancel().then(() => until('it stops', () => !existsSync(process))));
      rows.push([`a minute of one ${phase}`, ...counts, `${stop.toFixed(1)} s`]);
    }
    return { title: 'Heartbeats', header: ['Work', 'Heartbeats', 'Queries', 'A cancel stops it in'], rows };
  } finally {
    await rig.stop();
    relay.close();
  }
}
