import { ParentClosePolicy, proxyActivities, startChild, uuid4 } from '@temporalio/workflow';
import type { SharedActivities } from '../activities/index.js';
import type { Notice } from '../model/notices.js';

const { deliverWebhook } = proxyActivities<SharedActivities>({
  startToCloseTimeout: '1 minute',
  // After a day the news is stale, and `tempeh status` still has it.
  scheduleToCloseTimeout: '1 day',
  retry: { initialInterval: '1 second', maximumInterval: '10 minutes' },
});

/** Delivers one notice. It is a workflow of its own so that a slow receiver never holds up an operation. */
export async function notifyWebhook(notice: Notice): Promise<void> {
  await deliverWebhook(notice);
}

export async function sendNotice(notice: Notice): Promise<void> {
  const workflowId = `tempeh-webhook/${notice.id}/${uuid4().slice(0, 8)}`;
  await startChild(notifyWebhook, { workflowId, args: [notice], parentClosePolicy: ParentClosePolicy.ABANDON });
}
