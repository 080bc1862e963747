import { uuid4 } from '@temporalio/workflow';
import { needsApprovals } from '../model/approvals.js';
import { parseStateSignal, type Receipt, type SignalName } from '../model/messages.js';
import { isName } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { judgeSuccession, type StateRef } from '../model/succession.js';
import { failureOf } from './failures.js';
import type { ManagedInstance } from './instance.js';
import { store } from './proxies.js';
import { useSeal } from './seals.js';

const RECEIPTS_KEPT = 30;
const OFFERS_KEPT = 30;

/** A well-formed signal whose state is in the store, and that no operation has taken yet. */
export interface Offered {
  id: string;
  signal: SignalName;
  operation?: string | undefined;
  state: StateRef | null;
  force: boolean;
  by: string;
  /** It was found sealed in the store. */
  sealed?: true | undefined;
}

export interface Mail {
  offers: Offered[];
  receipts: Receipt[];
}

/** The `oldState` and `newState` signals that no operation has taken yet, and the receipts of the latest. */
export class Mailbox {
  #arrivals: Promise<unknown> = Promise.resolve();
  #received = 0;

  constructor(readonly mail: Mail = { offers: [], receipts: [] }) {}

  /** Settles once every signal that has arrived has been looked at. */
  get sorted(): Promise<unknown> {
    return this.#arrivals;
  }

  /** Checks and stores a signal's state, in order of arrival. It never throws: a bad signal gets a refusal. */
  receive(
    instance: ManagedInstance,
    signal: SignalName,
    payload: unknown,
    then: (offer: Offered) => void,
  ): Promise<unknown> {
    const given = (payload as { id?: unknown } | null | undefined)?.id;
    const id = isName(given) ? given : uuid4();
    this.#received += 1;
    const key = `signal ${this.#received}`;
    this.#arrivals = this.#arrivals.then(async () => {
      // A sender that retries gets its first receipt.
      if (this.mail.receipts.some((receipt) => receipt.id === id && !receipt.unsealed)) return;
      let sealed: true | undefined;
      const needsSeal = needsApprovals(instance.record);
      try {
        if (needsSeal) sealed = await useSeal(instance, { type: signal, body: payload }, key);
        const { operation, force = false, by = 'a signal', state, inline } = parseStateSignal(payload);
        const stored = state || inline !== undefined ? await store.inspectState({ state, inline }) : null;
        const offer = { id, signal, operation, state: stored, force, by, sealed };
        this.mail.offers.push(offer);
        this.#receipt(offer, { outcome: 'waiting' });
        const [oldest] = this.mail.offers;
        if (oldest && this.mail.offers.length > OFFERS_KEPT) this.refuse(oldest, 'too many signals are waiting');
        then(offer);
      } catch (error) {
        const unsealed = (needsSeal && !sealed) || undefined;
        this.#receipt({ id, signal }, { outcome: 'refused', reason: failureOf(error).message, unsealed });
      }
    });
    return this.#arrivals;
  }

  /** Answers the signals for an operation that has ended. Only a forced one that differs is left, to be pushed. */
  closeFor(operation: string, record: InstanceRecord): Offered[] {
    return this.mail.offers
      .filter((offer) => offer.operation === operation)
      .filter((offer) => {
        const verdict = judgeSuccession(record.head?.state ?? null, { ...offer, second: true });
        if (verdict.kind === 'accept' && offer.signal === 'newState') return true;
        if (verdict.kind === 'same') this.accept(offer, false);
        else this.refuse(offer, verdict.kind === 'refuse' ? verdict.reason : 'its operation has ended');
        return false;
      });
  }

  offer(id: string): Offered | undefined {
    return this.mail.offers.find((offer) => offer.id === id);
  }

  accept(offer: Offered, changed: boolean): void {
    this.#settle(offer, { outcome: 'accepted', changed });
  }

  refuse(offer: Offered, reason: string): void {
    this.#settle(offer, { outcome: 'refused', reason });
  }

  find(signal: SignalName, operation: string | undefined): Offered | undefined {
    return this.mail.offers.find((offer) => offer.signal === signal && offer.operation === operation);
  }

  #settle(offer: Offered, fate: Partial<Receipt>): void {
    this.mail.offers = this.mail.offers.filter(({ id }) => id !== offer.id);
    this.#receipt(offer, fate);
  }

  #receipt(
    { id, signal, operation, state }: Pick<Offered, 'id' | 'signal'> & Partial<Offered>,
    fate: Partial<Receipt>,
  ) {
    const receipt: Receipt = { id, signal, operation, blob: state?.blob, outcome: 'waiting', changed: false, ...fate };
    this.mail.receipts = [...this.mail.receipts.filter((old) => old.id !== id), receipt].slice(-RECEIPTS_KEPT);
  }
}
