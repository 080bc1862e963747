import { expect, test } from 'vitest';
import { heldModule } from '../../support/modules.js';
import { kill } from '../../support/processes.js';
import { startWorld } from '../../support/world.js';
import { LEASE, scene } from '../crash/scene.js';
import { guarded, refusal, teamOf } from './support.js';

test('an approval outlasts its worker and its Temporal', async () => {
  const lost = await startWorld();
  const { ann, bob } = await guarded(await teamOf(lost), 'kept', 2);
  const { planId } = await ann.plan({ inputs: { value: 'two' } });
  await bob.approve(planId);
  await lost.worker?.kill();

  const team = await teamOf(await startWorld({ env: { TEMPEH_HOME: lost.home } }));
  expect((await team.bob.instance('kept').approve(planId)).approvals).toMatchObject({ missing: 1 });
  expect((await team.cy.instance('kept').approve(planId)).outputs).toEqual({ value: 'two' });
});

test('what a crash leaves goes on under its approvals, and a decision about a doubt needs its own', async () => {
  const world = await startWorld({ env: LEASE });
  const { ann, bob } = await teamOf(world);
  const crashAt = async (name: string, settings: object) => {
    const at = await scene({ tempeh: ann, home: world.home }, name);
    const { planId } = await at.instance.plan({ ...at.spec, settings: { approvals: 1, ...settings } });
    const run = await at.holdAt('POST b', () => bob.instance(name).approve(planId));
    await kill(...run.engines);
    return { ...at, error: await run.ended.finally(run.release) };
  };

  const retried = await crashAt('retried', { onDoubt: 'retry' });
  expect([retried.error, retried.cloud.calls]).toEqual([undefined, ['POST a', 'POST b', 'POST b', 'POST c']]);

  const { instance, cloud, error } = await crashAt('doubted', {});
  expect(error?.code).toBe('interrupted');
  await expect(instance.recover({ retry: true })).rejects.toMatchObject(refusal('needs 1 approval'));
  const imports = { 'restapi_object.b': `/objects/${cloud.idOf('b')}` };
  await expect(instance.recover({ imports })).rejects.toMatchObject(refusal('needs 1 approval'));
  const { pendingPlan, nextStep } = await instance.status();
  expect([cloud.calls, nextStep]).toEqual([['POST a', 'POST b'], expect.stringContaining('tempeh approve doubted')]);
  await bob.instance('doubted').approve(pendingPlan?.id as string);
  expect(cloud.names()).toEqual(['a', 'b', 'c']);
  expect((await instance.status()).status).toBe('ready');

  // The state of an apply that began without approvals is not turned away for want of a seal.
  const held = heldModule();
  const applying = ann.instance('meanwhile').apply({ module: held.module });
  await held.reached();
  await ann.instance('meanwhile').set({ approvals: 1 });
  held.release();
  expect((await applying).stateVersion).toBe(1);
});
