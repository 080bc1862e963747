import type { Addressing } from '../../model/spec.js';
import { collectSecrets } from '../state/secrets.js';
import { type PlanDocument, priorResources } from './document.js';
import { plannedOutputs } from './outputs.js';

/** The values that a plan marks sensitive, old and new. */
export function secretsInPlan(plan: PlanDocument, addressing: Addressing): Set<string> {
  const found = new Set<string>();
  for (const { change } of [...(plan.resource_changes ?? []), ...(plan.resource_drift ?? [])]) {
    collectSecrets(change.before, change.before_sensitive, found);
    collectSecrets(change.after, change.after_sensitive, found);
  }
  for (const action of plan.action_invocations ?? [])
    collectSecrets(action.config_values, action.config_sensitive, found);
  for (const { values, sensitive_values } of priorResources(plan)) collectSecrets(values, sensitive_values, found);
  for (const output of plannedOutputs(plan, addressing)) {
    collectSecrets(output.before, output.before_sensitive, found, output.name);
    collectSecrets(output.after, output.after_sensitive, found, output.name);
  }
  // Tempeh's own variables carry plain settings too, such as a region. The caller knows which of them are secret.
  if (addressing.call === undefined) {
    for (const [name, { sensitive }] of Object.entries(plan.configuration?.root_module?.variables ?? {})) {
      if (!name.startsWith('tempeh_')) collectSecrets(plan.variables?.[name]?.value, sensitive, found, name);
    }
  }
  return found;
}
