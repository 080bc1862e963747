import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { expect, it } from 'vitest';
import { scratch, tools } from '../../support/tools.js';
import { CLI, runCli, until } from '../../support/world.js';
import { fleetOf, outcomesOf } from './support.js';

it('finishes an up whose command was killed under the embedded default, when it is run again', async () => {
  const env = { ...tools.env, TEMPEH_HOME: scratch(), TEMPEH_IDLE_SECONDS: '3', TEMPEH_LEASE_SECONDS: '5' };
  const fleet = fleetOf({ first: '', second: 'dependsOn: first' });
  const hold = fleet.hold('first');
  const args = ['up', '-f', fleet.file, '--yes', '--json'];
  const command = spawn(process.execPath, [CLI, ...args], { env, stdio: 'ignore' });
  await until('the first is applying', () => fleet.ledger().length > 0).finally(() => command.kill('SIGKILL'));
  await once(command, 'close');
  rmSync(hold);

  const again = await runCli(args, env);
  expect(outcomesOf(JSON.parse(again.stdout)), again.stderr).toEqual({ first: 'unchanged', second: 'applied' });
  expect(fleet.ledger()).toEqual(['first@1', 'second@1']);
});
