import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';
import type { TempehError } from '../model/errors.js';
import { Disconnected } from '../service/withdrawal.js';
import { HttpError, statusOf } from './errors.js';
import { JsonText } from './route.js';

/** Proxies commonly drop a connection that has been silent for a minute. */
const PULSE_MS = 10_000;

export function sendError(reply: FastifyReply, error: TempehError): void {
  if (error.code === 'unauthenticated') reply.header('www-authenticate', 'Bearer');
  if (error instanceof HttpError && error.retryAfterSeconds) reply.header('retry-after', error.retryAfterSeconds);
  reply.code(statusOf(error)).send({ error: { code: error.code, message: error.message } });
}

/**
 * The answer to one request: its result as JSON, or for a caller who accepts them, server-sent events that end with the
 * result. A failure before the first event has its HTTP status either way.
 */
export class Answer {
  readonly #over = new AbortController();
  readonly signal = this.#over.signal;
  readonly streams: boolean;
  readonly #seen: number;
  #count = 0;

  constructor(
    private readonly reply: FastifyReply,
    private readonly numbered: boolean,
  ) {
    const { accept = '', 'last-event-id': seen } = reply.request.headers;
    this.streams = accept.includes('text/event-stream');
    this.#seen = (numbered && Number(seen)) || 0;
    if (this.streams) {
      const pulse = setInterval(() => this.#write(':\n\n'), PULSE_MS);
      this.signal.addEventListener('abort', () => clearInterval(pulse));
    }
    reply.raw.once('close', () => this.#end());
    if (reply.raw.destroyed) this.#end();
  }

  /** Waits while the caller is behind. */
  async event(event: { type: string }): Promise<void> {
    this.#count += 1;
    if (!this.streams || this.#count <= this.#seen) return;
    const taken = this.#send(event.type, JSON.stringify(event), this.numbered ? this.#count : undefined);
    if (!taken) await once(this.reply.raw, 'drain', { signal: this.signal }).catch(() => undefined);
  }

  notice(text: string): void {
    if (this.streams) this.#send('notice', JSON.stringify({ type: 'notice', text }));
  }

  result(result: unknown): void {
    const json = result instanceof JsonText ? result.text : JSON.stringify(result ?? null);
    if (this.streams) this.#send('result', `{"type":"result","result":${json}}`);
    else if (!this.signal.aborted) this.reply.type('application/json').send(json);
    this.#end();
  }

  fail(error: TempehError): void {
    const { code, message } = error;
    if (this.reply.raw.headersSent) this.#send('error', JSON.stringify({ type: 'error', error: { code, message } }));
    else if (!this.signal.aborted) sendError(this.reply, error);
    this.#end();
  }

  #send(type: string, data: string, id?: number): boolean {
    return this.#write(`${id ? `id: ${id}\n` : ''}event: ${type}\ndata: ${data}\n\n`);
  }

  #write(text: string): boolean {
    const { reply } = this;
    if (this.signal.aborted) return true;
    if (!reply.raw.headersSent) {
      reply.hijack();
      const own = { 'content-type': 'text/event-stream', 'x-accel-buffering': 'no' };
      reply.raw.writeHead(200, { ...(reply.getHeaders() as OutgoingHttpHeaders), ...own });
    }
    return reply.raw.write(text);
  }

  #end(): void {
    if (this.reply.raw.headersSent && this.streams) this.reply.raw.end();
    this.#over.abort(new Disconnected());
  }
}
