import { needsApprovals } from '../model/approvals.js';
import type { SettingsChange } from '../model/instance-settings.js';
import type { SealedMessage } from '../model/messages.js';
import type { InstanceRecord } from '../model/record.js';
import { seal } from '../store/sealed.js';
import type { Store } from '../store/store.js';

/**
 * Seals a message if its instance needs approvals, or may by the time that it arrives. `change` is that of the request
 * which the message belongs to. Any other instance costs nothing.
 */
export async function sealIfNeeded(
  store: Store,
  record: InstanceRecord | undefined,
  message: SealedMessage,
  change?: SettingsChange,
): Promise<void> {
  if (needsApprovals(record) || change?.approvals || record?.pending?.settings?.approvals) await seal(store, message);
}
