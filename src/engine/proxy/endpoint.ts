import { once } from 'node:events';
import { createServer, type ServerHttp2Session, type ServerHttp2Stream } from 'node:http2';
import { actionType } from '../../model/changes.js';
import { messageOf } from '../../model/errors.js';
import { textOf } from '../../model/text.js';
import { kindOfCall } from './calls.js';
import type { ChangeGate } from './gate.js';
import { ask, fail, finish, readBody, relay, reply, SESSION_OPTIONS, STATUS, WINDOW_BYTES } from './grpc.js';
import { type Launch, type ProviderProcess, startProvider } from './provider-process.js';
import type { CallRecorder, ProviderBuild } from './recorder.js';
import { hasTypes, type ProviderSchema, SCHEMA_METHOD, schemaIsOptional } from './schema.js';
import { fieldOf, unframe } from './wire.js';

/** The engine opens one connection for each provider configuration in each phase of its run. */
interface Connection {
  own?: Promise<ProviderProcess>;
}

/**
 * One provider as the engine sees it. Connections share one unconfigured process, and the first to need more takes
 * it for its own. So aliases never meet, and there is at most one process more than there are configurations.
 */
export class Endpoint {
  readonly #launch: Launch;
  readonly #schema: ProviderSchema;
  readonly #gate: ChangeGate;
  #recording: { recorder: CallRecorder; provider: ProviderBuild } | undefined;
  readonly #server = createServer(SESSION_OPTIONS);
  readonly #sessions = new Set<ServerHttp2Session>();
  #spare: Promise<ProviderProcess> | undefined;
  readonly #started: ProviderProcess[] = [];

  /** `running` is a process that has given its schema and done nothing else. */
  constructor(launch: Launch, schema: ProviderSchema, gate: ChangeGate, running?: ProviderProcess) {
    this.#launch = launch;
    this.#schema = schema;
    this.#gate = gate;
    if (running) {
      this.#spare = Promise.resolve(running);
      this.#started.push(running);
    }
    this.#server.on('session', (session) => this.#serve(session));
  }

  recordTo(recorder: CallRecorder, provider: ProviderBuild): void {
    this.#recording = { recorder, provider };
  }

  /** Starts the first process while the engine is still starting. A failure is told at the first call. */
  warmUp(): void {
    if (hasTypes(this.#schema)) this.#processFor({}, true).catch(() => undefined);
  }

  async listen(socket: string): Promise<void> {
    await once(this.#server.listen(socket), 'listening');
  }

  async close(): Promise<void> {
    this.#server.close();
    for (const session of this.#sessions) session.destroy();
    await Promise.all(this.#started.map((provider) => provider.shutDown()));
  }

  #serve(session: ServerHttp2Session): void {
    const connection: Connection = {};
    this.#sessions.add(session);
    session.setLocalWindowSize(WINDOW_BYTES);
    session.on('error', () => {});
    session.on('close', () => {
      this.#sessions.delete(session);
      connection.own?.then((provider) => provider.shutDown()).catch(() => {});
    });
    session.on('stream', (stream, headers) => {
      // An engine that goes away shows as a closed stream.
      stream.on('error', () => {});
      this.#answer(connection, stream, headers[':path'] ?? '').catch((error: unknown) => {
        const cause = error instanceof Error && error.cause ? ` ${messageOf(error.cause)}` : '';
        fail(stream, STATUS.unknown, messageOf(error) + cause);
      });
    });
  }

  async #answer(connection: Connection, stream: ServerHttp2Stream, path: string): Promise<void> {
    const { protocol, schema, identities } = this.#schema;
    const [, service, method = ''] = path.split('/');
    // The rest is go-plugin's own plumbing, which the engine does without.
    if (service !== `tfplugin${protocol}.Provider`) return fail(stream, STATUS.unimplemented, 'not proxied');
    if (path === SCHEMA_METHOD[protocol]) return reply(stream, schema);
    if (method === 'GetResourceIdentitySchemas') {
      return identities ? reply(stream, identities) : fail(stream, STATUS.unimplemented, 'no resource identities');
    }
    if (method === 'Stop' || method === 'StopProvider') {
      this.#gate.stop();
      if (!connection.own) return reply(stream);
    }

    const kind = kindOfCall(method);
    if (!kind)
      throw new Error(`Tempeh does not know what the provider call ${method} does, and refuses it. Upgrade Tempeh.`);
    const starting = this.#processFor(connection, kind === 'stateless');
    starting.catch(() => this.#lose());
    if (this.#recording?.recorder.wants(method)) {
      const [body, process] = await Promise.all([readBody(stream), starting]);
      const { recorder, provider } = this.#recording;
      return recorder.record({ connection, provider, path, body }, (onReply) =>
        this.#forward(stream, process, path, body, onReply),
      );
    }
    if (kind !== 'change' && kind !== 'action') return void (await this.#forward(stream, await starting, path));
    const [body, provider] = await Promise.all([readBody(stream), starting]);
    const type = textOf(fieldOf(unframe(body), 1));
    await this.#gate.pass(kind === 'action' ? actionType(type) : type, () =>
      this.#forward(stream, provider, path, body),
    );
  }

  #processFor(connection: Connection, stateless: boolean): Promise<ProviderProcess> {
    if (connection.own) return connection.own;
    const provider = this.#spare ?? this.#start();
    if (stateless) {
      this.#spare = provider;
    } else {
      this.#spare = undefined;
      connection.own = provider;
    }
    return provider;
  }

  async #start(): Promise<ProviderProcess> {
    const provider = await startProvider(this.#launch);
    this.#started.push(provider);
    if (!schemaIsOptional(this.#schema)) await ask(provider.session, SCHEMA_METHOD[provider.protocol]);
    return provider;
  }

  #lose(): void {
    this.#gate.providerLost = true;
  }

  /** False when the call may have reached the provider, and no result came back. */
  async #forward(
    stream: ServerHttp2Stream,
    provider: ProviderProcess,
    path: string,
    body?: Buffer,
    onReply?: (chunk: Buffer) => void,
  ): Promise<boolean> {
    if (stream.closed || stream.destroyed) return true;
    const reachable = !provider.session.destroyed && !provider.session.closed;
    const trailers = reachable ? await relay(stream, provider.session, path, body, onReply) : undefined;
    if (trailers) finish(stream, trailers);
    else if (!stream.destroyed) {
      this.#lose();
      fail(stream, STATUS.unknown, await provider.explainSilence());
    }
    return !reachable || trailers?.['grpc-status'] === STATUS.ok;
  }
}
