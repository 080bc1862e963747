import { condition, uuid4 } from '@temporalio/workflow';
import { formatDuration } from '../model/duration.js';
import { TempehError } from '../model/errors.js';
import { parseStateSignal, type Receipt, type SignalName } from '../model/messages.js';
import { isName } from '../model/names.js';
import type { InstanceRecord } from '../model/record.js';
import { judgeSuccession, type StateRef } from '../model/succession.js';
import { failureOf } from './failures.js';
import { checksLastMoment } from './last-moment.js';
import type { Operation } from './operation.js';
import { books } from './proxies.js';

const RECEIPTS_KEPT = 30;
const OFFERS_KEPT = 30;
const OLD_STATE_SECONDS = 60;

/** A well-formed signal whose state is sealed in the store, and that no operation has taken yet. */
export interface Offered {
  id: string;
  signal: SignalName;
  operation?: string | undefined;
  state: StateRef | null;
  force: boolean;
  by: string;
}

export interface Mailbox {
  offers: Offered[];
  receipts: Receipt[];
}

/** The `oldState` and `newState` signals: their arrival, the wait for them, and their receipts. */
export class StateSignals {
  #arrivals: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly name: string,
    readonly mailbox: Mailbox,
  ) {}

  /** Checks and seals a signal's state, in order of arrival. It never throws: a bad signal gets a refusal. */
  receive(signal: SignalName, payload: unknown, then: (offer: Offered) => void): Promise<unknown> {
    const given = (payload as { id?: unknown } | null | undefined)?.id;
    const id = isName(given) ? given : uuid4();
    this.#arrivals = this.#arrivals.then(async () => {
      // A sender that retries gets its first receipt.
      if (this.mailbox.receipts.some((receipt) => receipt.id === id)) return;
      try {
        const { operation, force = false, by = 'a signal', state, inline } = parseStateSignal(payload);
        const sealed = state || inline !== undefined ? await books.inspectState({ state, inline }) : null;
        const offer = { id, signal, operation, state: sealed, force, by };
        this.mailbox.offers.push(offer);
        this.#receipt(offer, { outcome: 'waiting' });
        const [oldest] = this.mailbox.offers;
        if (oldest && this.mailbox.offers.length > OFFERS_KEPT) this.refuse(oldest, 'too many signals are waiting');
        then(offer);
      } catch (error) {
        this.#receipt({ id, signal }, { outcome: 'refused', reason: failureOf(error).message });
      }
    });
    return this.#arrivals;
  }

  /** Sets the state that the operation starts from. It waits for `oldState` unless the store's state will do. */
  async awaitOldState(op: Operation): Promise<void> {
    const { request, instance } = op;
    const current = currentState(instance.record, request.kind === 'adopt');
    const required =
      request.oldState || request.kind === 'adopt' || request.kind === 'restore' || !instance.record.head;
    const waitMs = (request.oldStateSeconds ?? OLD_STATE_SECONDS) * 1000;
    const next = () => this.#find('oldState', op.id) ?? this.#find('oldState', undefined);
    if (!required && !next()) return;

    // The client's signal is on its way as a rule, and not worth a write to the store.
    if (!next() && !(await op.unlessStopped(() => condition(() => next() !== undefined, Math.min(waitMs, 500))))) {
      await op.report({ waitingFor: 'the oldState signal' });
      await op.unlessStopped(() => condition(() => next() !== undefined, waitMs));
      await op.report({ waitingFor: undefined });
    }
    const offer = next();
    if (!offer) {
      throw new TempehError(
        'refused',
        `No oldState signal came for ${this.name} within ${formatDuration(waitMs)}, and silence never means an ` +
          'empty state. Send the state to start from, or {"empty": true}, and submit the operation again.',
      );
    }
    const verdict = judgeSuccession(current, offer);
    if (verdict.kind === 'refuse') {
      this.refuse(offer, verdict.reason);
      // Two callers may both have set out to create the instance. The second goes on from the first's state.
      if (!required) return;
      throw refusal(this.name, verdict.reason);
    }
    this.accept(offer, verdict.kind === 'accept');
    op.base = verdict.kind === 'same' ? current : offer.state;
    op.forced = verdict.kind === 'accept' && verdict.forced;
  }

  /**
   * Waits, for as long as it takes, for a `newState` that may follow the operation's base.
   * The one that `pullState` sent goes first, so that no stray answer can displace what the engine did.
   */
  async awaitNewState(op: Operation, sent: string): Promise<Offered> {
    await this.#arrivals;
    // A person's check-in names no operation, and may stand in for an answer that is overdue.
    let overdue = false;
    const next = () =>
      this.offer(sent) ?? this.#find('newState', op.id) ?? (overdue ? this.#find('newState', undefined) : undefined);
    let waitingFor = 'the newState signal';
    for (;;) {
      if (!next() && !(await condition(() => next() !== undefined, 2000))) {
        await op.report({ waitingFor });
        overdue = true;
        await condition(() => next() !== undefined);
      }
      const offer = next() as Offered;
      const verdict = judgeSuccession(op.base, offer);
      if (
        verdict.kind !== 'refuse' &&
        offer.operation === undefined &&
        checksLastMoment() &&
        (await isWithdrawn(op, offer))
      ) {
        this.refuse(offer, 'its sender withdrew it');
        continue;
      }
      if (verdict.kind !== 'refuse') {
        op.forced ||= verdict.kind === 'accept' && verdict.forced;
        return verdict.kind === 'same' ? { ...offer, state: op.base } : offer;
      }
      this.refuse(offer, verdict.reason);
      waitingFor = `another newState signal, since one was refused: ${verdict.reason}`;
    }
  }

  /** Answers the signals for an operation that has ended. Only a forced one that differs is left, to be pushed. */
  closeFor(operation: string, record: InstanceRecord): Offered[] {
    return this.mailbox.offers
      .filter((offer) => offer.operation === operation)
      .filter((offer) => {
        const verdict = judgeSuccession(currentState(record), { ...offer, second: true });
        if (verdict.kind === 'accept' && offer.signal === 'newState') return true;
        if (verdict.kind === 'same') this.accept(offer, false);
        else this.refuse(offer, verdict.kind === 'refuse' ? verdict.reason : 'its operation has ended');
        return false;
      });
  }

  offer(id: string): Offered | undefined {
    return this.mailbox.offers.find((offer) => offer.id === id);
  }

  accept(offer: Offered, changed: boolean): void {
    this.#settle(offer, { outcome: 'accepted', changed });
  }

  refuse(offer: Offered, reason: string): void {
    this.#settle(offer, { outcome: 'refused', reason });
  }

  #find(signal: SignalName, operation: string | undefined): Offered | undefined {
    return this.mailbox.offers.find((offer) => offer.signal === signal && offer.operation === operation);
  }

  #settle(offer: Offered, fate: Partial<Receipt>): void {
    this.mailbox.offers = this.mailbox.offers.filter(({ id }) => id !== offer.id);
    this.#receipt(offer, fate);
  }

  #receipt(
    { id, signal, operation, state }: Pick<Offered, 'id' | 'signal'> & Partial<Offered>,
    fate: Partial<Receipt>,
  ) {
    const receipt: Receipt = { id, signal, operation, blob: state?.blob, outcome: 'waiting', changed: false, ...fate };
    this.mailbox.receipts = [...this.mailbox.receipts.filter((old) => old.id !== id), receipt].slice(-RECEIPTS_KEPT);
  }
}

/** A check-in that stands in for an answer has no turn of its own in which to pass its gate. */
async function isWithdrawn({ instance }: Operation, { id }: Offered): Promise<boolean> {
  const { withdrawn } = await books.passGate({ name: instance.name, id, ending: false });
  return withdrawn || !instance.withdrawals.settle(id, 'begun');
}

/** The state that a new one must follow. An adoption starts afresh where nothing is managed any more. */
export function currentState(record: InstanceRecord, adopting = false): StateRef | null {
  return adopting && record.life !== 'live' ? null : (record.head?.state ?? null);
}

export function refusal(name: string, reason: string): TempehError {
  return new TempehError(
    'refused',
    `The state for ${name} was refused: ${reason}. Start from \`tempeh state pull ${name}\`, or override with --force.`,
  );
}
