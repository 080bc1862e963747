import type { FastifyReply } from 'fastify';
import { HttpError } from './errors.js';
import { SERVER_LIMITS } from './limits.js';

/** Bounds what open requests hold of the server, so that one caller cannot take it from the others. */
export class Load {
  readonly #open = new Map<string, number>();
  #bytes = 0;

  /** Counts a request until its answer has ended, or throws. */
  admit(caller: string, bytes: number, reply: FastifyReply): void {
    const { openRequestsPerCaller, heldBytes, bodyBytes } = SERVER_LIMITS;
    if ((this.#open.get(caller) ?? 0) >= openRequestsPerCaller)
      throw new HttpError(429, 'unavailable', `${caller} has ${openRequestsPerCaller} requests open already.`, 1);
    const held = bytes > bodyBytes ? bytes : 0;
    if (this.#bytes + held > heldBytes)
      throw new HttpError(503, 'unavailable', 'The server is busy with other uploads. Try again shortly.', 5);
    if (reply.raw.destroyed) return;
    this.#count(caller, 1, held);
    reply.raw.once('close', () => this.#count(caller, -1, -held));
  }

  #count(caller: string, requests: number, bytes: number): void {
    const open = (this.#open.get(caller) ?? 0) + requests;
    if (open > 0) this.#open.set(caller, open);
    else this.#open.delete(caller);
    this.#bytes += bytes;
  }
}
