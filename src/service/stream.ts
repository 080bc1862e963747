import { TempehError } from '../model/errors.js';
import type { Stream } from './backend.js';

/** Resolves once the reader has dealt with the event, and rejects if the reader leaves instead. One at a time. */
export type Emit<E> = (event: E) => Promise<void>;

interface Offer<E> {
  event: E;
  taken(): void;
  refuse(error: Error): void;
}

/**
 * The events of `work`, and then its result. A reader that leaves fails `work` where it waits. So what `work` does
 * about any failure, such as withdrawing its request, is done before the stream has closed.
 */
export async function* streamOf<E, R>(work: (emit: Emit<E>) => Promise<R>): Stream<E, R> {
  let hand: (offer?: Offer<E>) => void;
  const awaitOffer = () =>
    new Promise<Offer<E> | undefined>((resolve) => {
      hand = resolve;
    });
  // It has no words, so that an error which is made from it says only what became of the request.
  const left = new TempehError('cancelled', '');
  let hasLeft = false;

  const first = awaitOffer();
  const working = work((event) =>
    hasLeft ? Promise.reject(left) : new Promise((taken, refuse) => hand({ event, taken, refuse })),
  ).finally(() => hand());
  // It is awaited below, which may be after it has failed.
  working.catch(() => undefined);

  let offer = await first;
  try {
    while (offer) {
      yield offer.event;
      const next = awaitOffer();
      offer.taken();
      offer = await next;
    }
  } finally {
    if (offer) {
      hasLeft = true;
      offer.refuse(left);
      await working.catch((error) => (error === left ? undefined : Promise.reject(error)));
    }
  }
  yield { type: 'result', result: await working };
}
