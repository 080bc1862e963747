import { uuid4 } from '@temporalio/workflow';
import type { Request } from '../model/messages.js';
import { warnedOfExpiry } from '../model/transitions.js';
import type { ManagedInstance } from './instance.js';

const RETRY_MS = { least: 5000, most: 3_600_000 };

/** An instance's time to live: the warning, then the destroy, tried again for as long as something forbids it. */
export class Expiry {
  constructor(
    private readonly instance: ManagedInstance,
    /** When the destroy that was last refused or failed may be tried again. */
    public retryAt = 0,
  ) {}

  /** The time of the next thing to do. */
  dueAt(): number | undefined {
    const { settings, warnedOf, life } = this.instance.record;
    const { expiry, protect } = settings;
    if (!expiry || protect || life === 'unborn') return undefined;
    return warnedOf === expiry.at ? Math.max(Date.parse(expiry.at), this.retryAt) : Date.parse(expiry.warnAt);
  }

  /** Warns, or returns the destroy to run. */
  async act(): Promise<Request | undefined> {
    const { settings, warnedOf } = this.instance.record;
    const at = settings.expiry?.at as string;
    if (warnedOf !== at) {
      this.retryAt = 0;
      await this.instance.save(warnedOfExpiry);
      return undefined;
    }
    const overdue = Date.now() - Date.parse(at);
    this.retryAt = Date.now() + Math.min(Math.max(overdue, RETRY_MS.least), RETRY_MS.most);
    return { id: `expiry-${uuid4()}`, kind: 'destroy', by: 'its expiry', consent: true, unattended: true };
  }
}
