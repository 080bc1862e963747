import { messageOf, unlessDamaged } from '../model/errors.js';
import { awaitsApproval } from '../model/fleet/run.js';
import { each } from '../store/each.js';
import { RunFolder } from '../store/run-folder.js';
import type { Store } from '../store/store.js';
import { selectInstances } from './select.js';
import type { Session } from './session.js';

/** An approval outlasts its giver's access. It never throws, since that access has been ended by now. */
export async function warnOfGivenApprovals({ store, notice }: Session, name: string): Promise<void> {
  const remedies = await remediesFor(store, name).catch((error) => {
    notice(`Warning: any approvals that ${name} gave still count, and they cannot be listed. ${messageOf(error)}`);
    return [];
  });
  if (remedies.length === 0) return;
  const lead = `Warning: approvals that ${name} gave still count. If they may be someone else's work, end them:`;
  notice([lead, ...remedies].join('\n  '));
}

async function remediesFor(store: Store, name: string): Promise<string[]> {
  const [{ records }, runs] = await Promise.all([selectInstances(store), RunFolder.list(store)]);
  const ofPlans = records.flatMap(({ name: instance, pending }) =>
    pending?.approvedBy?.includes(name) ? `tempeh reject ${instance} ${pending.id}` : [],
  );
  const ofRuns = await each(runs, async ({ heading: { id }, result }) => {
    const folder = new RunFolder(store, id);
    const progress = result ? undefined : await unlessDamaged(folder.progress());
    const approvers = progress && awaitsApproval(progress) ? await folder.approversOf(progress.round) : [];
    return approvers.includes(name) ? `tempeh rollout cancel ${id}` : [];
  });
  return [...ofPlans, ...ofRuns.flat()];
}
