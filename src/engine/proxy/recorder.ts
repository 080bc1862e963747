import { digestOfReply } from './reply-digest.js';
import { unframe } from './wire.js';

/** A provider's package, as the host's cache knows it. */
export interface ProviderBuild {
  address: string;
  version: string;
  hash: string;
  /** It works only once it has been asked for its schema. */
  needsSchema: boolean;
}

export interface RecordedCall {
  path: string;
  /** In base64. */
  request: string;
  /** A digest of it. */
  reply: string;
}

/** The calls that one process of a provider got. One that only ran functions has no `configure`. */
export interface RecordedSession {
  provider: ProviderBuild;
  configure?: RecordedCall | undefined;
  reads: RecordedCall[];
}

const CONFIGURES = /^Configure(Provider)?$/;
/** Their replies may depend on the world. A function may look at the worker's disk. */
const READS = /^(ReadResource|ReadDataSource|CallFunction)$/;
/** Their replies follow from their requests and the provider's build. */
const CONSTANT = /^(Validate\w+Config|PrepareProviderConfig|GetMetadata|GetFunctions|UpgradeResource(State|Identity))$/;
const MOST_BYTES = 16 * 1024 * 1024;

/** Keeps the provider calls of one run, as opaque bytes, for as long as sending them again could stand in for it. */
export class CallRecorder {
  /** Why it could not. */
  obstacle: string | undefined;
  readonly #sessions = new Map<object, RecordedSession>();
  #unanswered = 0;
  #bytes = 0;

  /** Whether this call is one to `record`. */
  wants(method: string): boolean {
    if (CONFIGURES.test(method) || READS.test(method)) return !this.obstacle;
    if (/Ephemeral/.test(method)) this.obstacle ??= 'it has an ephemeral resource';
    else if (!CONSTANT.test(method)) this.obstacle ??= `its check makes the provider call ${method}`;
    return false;
  }

  /** `forward` passes the call on, hands over each part of the reply, and says whether that was whole. */
  async record(
    from: { connection: object; provider: ProviderBuild; path: string; body: Buffer },
    forward: (onReply: (chunk: Buffer) => void) => Promise<boolean>,
  ): Promise<void> {
    const { connection, provider, path, body } = from;
    const chunks: Buffer[] = [];
    this.#unanswered += 1;
    if (!(await forward((chunk) => chunks.push(chunk))) || chunks.length === 0) return;
    this.#bytes += body.length;
    if (this.#bytes > MOST_BYTES) this.obstacle ??= 'its provider calls are too large to keep';
    if (this.obstacle) return;

    const call = {
      path,
      request: unframe(body).toString('base64'),
      reply: digestOfReply(path, unframe(Buffer.concat(chunks))),
    };
    const session = this.#sessions.get(connection) ?? { provider, reads: [] };
    this.#sessions.set(connection, session);
    if (!CONFIGURES.test(path.slice(path.lastIndexOf('/') + 1))) session.reads.push(call);
    else if (session.configure) this.obstacle = 'one of its providers is configured twice';
    else session.configure = call;
    this.#unanswered -= 1;
  }

  /** Call once the engine has ended. Nothing if there is an `obstacle`. */
  finish(): RecordedSession[] | undefined {
    if (this.#unanswered > 0) this.obstacle ??= 'a provider left a call unanswered';
    if (this.obstacle) return undefined;
    // Configurations that are alike can share a process.
    const alike = new Map<string, RecordedSession>();
    for (const session of this.#sessions.values()) {
      const key = JSON.stringify([session.provider, session.configure]);
      alike.set(key, { ...session, reads: [...(alike.get(key)?.reads ?? []), ...session.reads] });
    }
    return [...alike.values()];
  }
}
