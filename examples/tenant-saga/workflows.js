import { ActivityCancellationType, CancellationScope, proxyActivities } from '@temporalio/workflow';

// A retry follows the operation that the first attempt started, so these can have Temporal's usual retries.
const { applyInstance, destroyInstance } = proxyActivities({
  startToCloseTimeout: '2 hours',
  heartbeatTimeout: '1 minute',
  cancellationType: ActivityCancellationType.WAIT_CANCELLATION_COMPLETED,
});
const { openAccount } = proxyActivities({ startToCloseTimeout: '1 minute' });

/** Provisions a tenant and opens its account. If either step fails, the tenant is torn down again. */
export async function onboardTenant({ name, plan, module }) {
  try {
    const { outputs } = await applyInstance({ name, module, inputs: { name } });
    return await openAccount({ plan, url: outputs.url });
  } catch (error) {
    await CancellationScope.nonCancellable(() => destroyInstance({ name }));
    throw error;
  }
}
