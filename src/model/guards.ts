import { addressCovers } from './address.js';
import type { InstanceSettings, SettingsChange } from './instance-settings.js';

/**
 * Each guard that `change` would weaken, in words that follow "to", such as "lift its protection". A change that
 * repeats what is stored weakens nothing.
 */
export function weakenedGuards(settings: InstanceSettings, change: SettingsChange, now = Date.now()): string[] {
  const { approvals = 0, protectExcept = [] } = settings;
  const exempted = (change.protectExcept ?? []).filter(
    (address) => !protectExcept.some((exemption) => exemption === address || addressCovers(exemption, address)),
  );
  const coming = change.approvals ?? approvals;
  return [
    ...(settings.protect && change.protect === false ? ['lift its protection'] : []),
    ...exempted.map((address) => `exempt ${address} from protection`),
    ...(coming < approvals ? [`lower its approvals from ${approvals} to ${coming}`] : []),
    ...(approvals > 0 || coming > 0 ? unattendedChanges(settings, change, now) : []),
  ];
}

/** What would let the instance change with nobody's approval. */
function unattendedChanges(settings: InstanceSettings, change: SettingsChange, now: number): string[] {
  const { expiry } = settings;
  const endsSooner = change.ttlMs && (!expiry || now + change.ttlMs < Date.parse(expiry.at));
  return [
    endsSooner && (expiry ? 'let it expire sooner' : 'let it expire'),
    change.onDrift === 'heal' && settings.onDrift !== 'heal' && 'let it heal drift',
    change.onDoubt === 'retry' && settings.onDoubt !== 'retry' && 'let it retry what is in doubt',
  ].flatMap((what) => (what ? [`${what} without approvals`] : []));
}
