import { addressCovers } from './address.js';
import type { InstanceSettings, SettingsChange } from './instance-settings.js';
import type { PlanRef } from './record.js';

/** An action can do anything, so it counts. */
const GUARDED = ['delete', 'replace', 'invoke'] as const;

/** The addresses that protection leaves out, for a plan that brings `change`. No plan can exempt itself. */
export function exemptionsOf(settings: InstanceSettings, change: SettingsChange | undefined): string[] {
  const coming = change?.protectExcept === undefined ? settings.protectExcept : change.protectExcept;
  return (coming ?? []).filter((address) => !settings.protect || settings.protectExcept?.includes(address));
}

/** The exemptions that between them cover all that protection guards in a plan, if they do. None covers an action. */
export function coveringExemptions(
  changes: { action: string; address: string; previousAddress?: string | undefined }[],
  exemptions: string[],
): string[] | undefined {
  return exemptionsFor(
    changes.filter(({ action }) => (GUARDED as readonly string[]).includes(action)),
    exemptions,
  );
}

/** The exemptions that between them cover every one of these changes, if they do. */
export function exemptionsFor(
  changes: { address: string; previousAddress?: string | undefined }[],
  exemptions: string[],
): string[] | undefined {
  const used = changes
    .flatMap(({ address, previousAddress }) => [address, previousAddress ?? address])
    .map((address) => exemptions.find((exemption) => addressCovers(exemption, address)));
  return used.length > 0 && used.every((found) => found !== undefined) ? [...new Set(used)] : undefined;
}

/** Whether protection, where it is on, holds the plan back. */
export function isGuarded(settings: InstanceSettings, plan: PlanRef, change = plan.settings): boolean {
  if (plan.destroy) return true;
  const exemptions = exemptionsOf(settings, change);
  if (plan.exemptedBy?.every((address) => exemptions.includes(address))) return false;
  return GUARDED.some((action) => plan.counts[action]);
}
