import type { Socket } from 'node:net';
import { onMessage, type Reply, type Request, STILL_HERE_MS, send } from '../../client/keeper-link.js';
import type { Store } from '../../store/store.js';

type StartReply = Exclude<Reply, { type: 'notice' }>;

/** The keeper's side of its socket: it answers commands, and counts those that are attached. */
export class CommandSocket {
  readonly #store: Store;
  readonly #refuseYield: () => Promise<string | undefined>;
  readonly #attached = new Set<Socket>();
  readonly #notices: string[] = [];
  #reply: StartReply | undefined;
  #closed = false;
  #lastLeftMs: number | undefined;

  /** `refuseYield` gives the reason for keeping the database, or nothing if it is being given up. */
  constructor(store: Store, refuseYield: () => Promise<string | undefined>) {
    this.#store = store;
    this.#refuseYield = refuseYield;
  }

  get attached(): number {
    return this.#attached.size;
  }

  /** When a command last detached, by `performance.now()`. Undefined until one has. */
  get lastLeftMs(): number | undefined {
    return this.#lastLeftMs;
  }

  readonly accept = (socket: Socket): void => {
    onMessage<Request>(socket, (request) => {
      if (this.#closed) return;
      if (request.type === 'attach') this.#attach(socket, request.keys);
      else if (request.type === 'yield') void this.#answerYield(socket);
      else socket.destroy();
    });
  };

  /** Tells every command that waits for the server, or comes while it is still starting. */
  readonly notice = (text: string): void => {
    this.#notices.push(text);
    for (const socket of this.#attached) send(socket, { type: 'notice', text });
  };

  /** Says how the start ended, to those who wait and those who come later. */
  announce(reply: StartReply): void {
    this.#reply = reply;
    for (const socket of this.#attached) send(socket, reply);
  }

  /** Leaves later commands unanswered. Their connections close once the database is free, and they start afresh. */
  close(): void {
    this.#closed = true;
  }

  #attach(socket: Socket, keys: string[]): void {
    this.#store.addKeys(keys);
    this.#attached.add(socket);
    socket.on('close', () => {
      this.#attached.delete(socket);
      this.#lastLeftMs = performance.now();
      // A failed start has been reported. The next command may come with the cause put right.
      if (this.#reply?.type === 'error') this.close();
    });
    if (this.#reply) {
      send(socket, this.#reply);
      return;
    }
    for (const text of this.#notices) send(socket, { type: 'notice', text });
    const pulse = setInterval(() => {
      if (this.#reply || socket.destroyed) clearInterval(pulse);
      else send(socket, { type: 'notice', text: '' });
    }, STILL_HERE_MS).unref();
  }

  async #answerYield(socket: Socket): Promise<void> {
    const message = await this.#refuseYield();
    if (message) send(socket, { type: 'error', code: 'refused', message });
  }
}
