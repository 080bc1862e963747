import { join } from 'node:path';
import { expect, test } from 'vitest';
import { plainModule } from '../../support/modules.js';
import { scratch } from '../../support/tools.js';
import { startWorld, until } from '../../support/world.js';

test('a worker that starts first with a mistyped store says so, is named to the others, and can be stopped', async () => {
  const world = await startWorld();
  const instance = world.tempeh.instance('acme');
  await instance.apply({ module: plainModule() });
  await instance.set({ pool: 'prod' });
  expect((await world.cli(['doctor'])).stdout).toContain('the pool prod has instances and no worker');
  await instance.set({ pool: null });
  await world.worker?.kill('SIGTERM');

  const typo = join(scratch(), 'typo');
  const wrong = await world.startWorker({ TEMPEH_STORE: typo, TEMPEH_KEY_FILE: join(world.home, 'key') });
  expect(wrong.log()).toContain('a new, empty one was made');
  expect((await world.cli(['worker'])).stderr).toContain(`another store: ${typo}`);
  const { operationId } = await instance.apply({ inputs: { value: 'withdrawn' }, detach: true });
  await until('it names the cause', () => wrong.log().includes('instances of another store'));
  expect(await wrong.kill('SIGTERM')).toBe(0);

  await expect(instance.cancel({ operationId })).rejects.toThrow('No worker');
  await world.startWorker();
  await instance.refresh();
  expect(await instance.outputs()).toMatchObject({ value: { value: 'one' } });
});
