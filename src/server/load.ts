import type { FastifyReply } from 'fastify';
import { HttpError } from './errors.js';
import { SERVER_LIMITS } from './limits.js';

const NOTHING = { requests: 0, bytes: 0 };

/** Bounds what open requests hold of the server, so that one caller cannot take it from the others. */
export class Load {
  readonly #open = new Map<string, typeof NOTHING>();
  readonly #work = new WeakMap<FastifyReply, Promise<unknown>>();
  #bytes = 0;

  /** Counts a request until its answer and its work have ended, or throws. */
  admit(caller: string, bytes: number, reply: FastifyReply): void {
    const { openRequestsPerCaller, heldBytes, heldBytesPerCaller, bodyBytes } = SERVER_LIMITS;
    const own = this.#open.get(caller) ?? NOTHING;
    if (own.requests >= openRequestsPerCaller)
      throw new HttpError(429, 'unavailable', `${caller} has ${openRequestsPerCaller} requests open already.`, 1);
    const held = bytes > bodyBytes ? bytes : 0;
    if (own.bytes + held > heldBytesPerCaller)
      throw new HttpError(429, 'unavailable', `${caller} has too many uploads open. Try again shortly.`, 5);
    if (this.#bytes + held > heldBytes)
      throw new HttpError(503, 'unavailable', 'The server is busy with other uploads. Try again shortly.', 5);
    if (reply.raw.destroyed) return;
    // An answer that waits behind another never hears that its connection is lost, so its room would be gone for good.
    if (reply.raw.socket === null)
      throw new HttpError(429, 'unavailable', 'Wait for an answer before the next request on a connection.', 1);
    this.#count(caller, 1, held);
    const release = () => this.#count(caller, -1, -held);
    reply.raw.once('close', () => void Promise.allSettled([this.#work.get(reply)]).then(release));
  }

  /** Work may outlast its connection, so a caller gains nothing by hanging up. None begins for one who has gone. */
  async during(reply: FastifyReply, work: () => Promise<void>): Promise<void> {
    if (reply.raw.destroyed) return;
    const working = work();
    this.#work.set(reply, working);
    await working;
  }

  #count(caller: string, requests: number, bytes: number): void {
    const own = this.#open.get(caller) ?? NOTHING;
    const open = { requests: own.requests + requests, bytes: own.bytes + bytes };
    if (open.requests > 0) this.#open.set(caller, open);
    else this.#open.delete(caller);
    this.#bytes += bytes;
  }
}
