import { describeDifference } from '../../model/differences.js';
import type { Step, StepPlan } from '../../model/fleet/run.js';
import { firstFew } from '../../model/lists.js';
import type { SavedPlan } from '../../model/pinned-spec.js';
import type { BlobId } from '../../model/spec.js';
import { pinnedDifferences } from '../../service/pinned-differences.js';
import type { Store } from '../../store/store.js';
import { describeExcess } from './excess.js';

const MOST_NAMED = 8;

/**
 * What the plan at an instance's turn does beyond the one that its approvers were shown, in words, if anything. The spec
 * counts too: a branch that has moved may change nothing but a provisioner's command.
 */
export async function beyondShown(store: Store, step: Step, shown: StepPlan, fresh: StepPlan) {
  if (!shown.plan) return 'It could not be planned when the run was approved.';
  const specOf = async (plan: BlobId) => (await store.getJsonBlob<SavedPlan>(plan)).deployment;
  const inSpec = await pinnedDifferences(store, await specOf(shown.plan), await specOf(fresh.plan as BlobId));
  const settingsOf = ({ differences = [] }: StepPlan) => differences.filter(({ kind }) => kind === 'setting');
  const unseen = [
    // An upstream's output that was still to come was shown as such.
    ...inSpec.filter(({ kind, name = '' }) => !(kind === 'input' && shown.provisional && step.templates?.[name])),
    ...settingsOf(fresh).filter(({ name }) => !settingsOf(shown).some((one) => one.name === name)),
  ];
  if (unseen.length === 0) return describeExcess(store, shown.plan, fresh.plan as BlobId, false);
  return `These differ from what was approved: ${firstFew(unseen.map(describeDifference), MOST_NAMED)}.`;
}
