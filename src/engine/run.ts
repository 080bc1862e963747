import { mkdir } from 'node:fs/promises';
import { TempehError } from '../model/errors.js';
import type { Diagnostic, EngineEvent } from '../model/events.js';
import { REDACTED } from '../model/secrets.js';
import { textOf } from '../model/text.js';
import type { EngineContext } from './engine.js';
import { OutputFile, parseEvent } from './output.js';
import { programWarnings, tracingGit } from './programs.js';
import { ProviderCache } from './providers/cache.js';
import { providersDir } from './providers/package.js';
import { type ProviderProxy, startProxy } from './proxy/proxy.js';
import type { CallRecorder } from './proxy/recorder.js';
import { type Grants, granting } from './sandbox/sandbox.js';
import { type StateBackend, serveState } from './state-backend.js';
import { type ProcessEnd, Tether } from './tether.js';

/** In nanoseconds this overflows to a negative interval, so the engine saves after every change. See `probe.ts`. */
const ALWAYS_PERSIST = '9223372037';
const TAIL_INTERVAL_MS = 50;
const ABORT_GRACE_MS = 10_000;
/** Both engines exit with this after catching their own panic. */
const PANIC_EXIT_CODE = 11;

export const DISK_FULL = "The worker's work disk is full. Free some space, or move TEMPEH_WORK_DIR, and try again.";

/** `reads` and `writes` name what `args` needs outside the workdir. */
export interface RunOptions extends Pick<Grants, 'reads' | 'writes'> {
  args: string[];
  state: Uint8Array | undefined;
  /** Told whether every provider is behind the proxy. The engine starts only once this resolves. */
  beforeStart?(proxied: boolean): Promise<void>;
  /** If it throws, the engine is interrupted, no further change starts, and `done` rejects. */
  onEvent?(event: EngineEvent): void;
  /** The engine waits until this resolves. A rejection fails that save, but does not stop the engine. */
  onSave?(state: Uint8Array): Promise<void>;
  /** The proxy holds each change or action of this type until this resolves, and refuses it on a rejection. */
  beforeChange?(type: string): Promise<void>;
  saveEveryChange?: boolean;
  recorder?: CallRecorder | undefined;
  /** Takes stdout in place of `onEvent`, for commands that print a document. */
  onLine?(line: Uint8Array): void;
}

export interface EngineExit {
  code: number | undefined;
  /** It died by a signal or panicked, so it had no chance to save. */
  killed: boolean;
  diagnostics: Diagnostic[];
  /** The tail. */
  stderr: string;
  /** The resource type of each change that reached a provider and was never answered. */
  unanswered: string[];
  /** The proxy saw a provider die. */
  providerLost: boolean;
  /** The work disk was full when it ended, so its output may be cut short. */
  diskFull: boolean;
  /** The last state saved, else the one given. */
  state: Uint8Array | undefined;
}

export interface EngineRun {
  /** Settles once the engine and its providers are gone. It does not wait for an `onSave` that outlasts them. */
  done: Promise<EngineExit>;
  /** Whether every provider is behind the proxy. If not, changes may start without `beforeChange`. */
  proxied: boolean;
  /** Asks the engine to stop and save. Only the first call counts, since a second signal would abort it. */
  interrupt(): void;
  kill(): void;
  /** Synchronously delivers all that the engine has printed so far. */
  drainEvents(): void;
}

export async function startEngine(given: EngineContext, options: RunOptions): Promise<EngineRun> {
  const ctx = tracingGit(given);
  throwIfCancelled(ctx);
  await mkdir(ctx.scratchDir, { recursive: true, mode: 0o700 });
  const diagnostics: Diagnostic[] = [];
  let backend: StateBackend | undefined;
  let proxy: ProviderProxy | undefined;
  let run: EngineRun | undefined;
  let listenerFailure: { error: unknown } | undefined;
  const scrub = (text: string) => (backend ? text.replaceAll(backend.credential, REDACTED) : text);

  const output = new OutputFile(ctx.scratchDir, (line) => {
    try {
      if (options.onLine) return options.onLine(line);
      if (line.length === 0) return;
      const event = parseEvent(scrub(textOf(line)));
      if (event.diagnostic) diagnostics.push(event.diagnostic);
      options.onEvent?.(event);
    } catch (error) {
      listenerFailure ??= { error };
      run?.interrupt();
    }
  });
  const tether = new Tether();
  const release = async (how: { gently: boolean }) => {
    backend?.close();
    // Providers get to clean up only after an engine that did, and so left no change running in them.
    await Promise.all([proxy?.close(), how.gently || tether.release()]).finally(() => tether.release());
    output.close();
  };

  try {
    backend = await serveState(options.state, async (state) => {
      output.drain();
      await options.onSave?.(state);
    });
    const beforeChange = async (type: string) => {
      output.drain();
      if (listenerFailure) throw listenerFailure.error;
      await options.beforeChange?.(type);
    };
    const { state, recorder, args } = options;
    const callsProviders = args[0] === 'plan' || args[0] === 'apply';
    if (ctx.proxy) proxy = await startProxy(ctx, { tether, state, beforeChange, recorder, callsProviders });
    const proxied = proxy?.complete ?? false;
    if (recorder && !proxied) recorder.obstacle = 'the proxy does not serve all of its providers';
    const sandbox =
      ctx.sandbox && granting(ctx.sandbox, { ...(await filesFor(ctx, options)), sockets: proxy?.socketDir });
    await options.beforeStart?.(proxied);
    throwIfCancelled(ctx);

    const env: Record<string, string> = { ...ctx.env, ...proxy?.env, TF_HTTP_ADDRESS: backend.address };
    if (options.saveEveryChange) env.TF_STATE_PERSIST_INTERVAL = ALWAYS_PERSIST;
    const engine = tether.spawn(ctx.engine.path, args, { cwd: ctx.cwd, env, stdoutFd: output.fd, sandbox });

    let interrupted = false;
    const interrupt = () => {
      if (!interrupted) engine.interrupt();
      interrupted = true;
    };
    let deadline: NodeJS.Timeout | undefined;
    const abort = () => {
      interrupt();
      deadline = setTimeout(engine.kill, ABORT_GRACE_MS);
    };
    ctx.signal?.addEventListener('abort', abort, { once: true });
    const tail = setInterval(() => output.drain(), TAIL_INTERVAL_MS);

    const done = engine.ended.then(async (end): Promise<EngineExit> => {
      ctx.signal?.removeEventListener('abort', abort);
      clearTimeout(deadline);
      clearInterval(tail);
      const unanswered = proxy?.unanswered() ?? [];
      const providerLost = proxy?.providerLost() ?? false;
      await release({ gently: !wasKilled(end) });
      if (!wasKilled(end) && !interrupted) diagnostics.push(...(await programWarnings(ctx, tether.strays)));
      if (listenerFailure) throw listenerFailure.error;
      const stderr = scrub(end.stderr);
      const { diskFull } = output;
      if (diskFull && end.code !== 0) diagnostics.unshift({ severity: 'error', summary: DISK_FULL });
      return {
        code: end.code,
        killed: wasKilled(end),
        diagnostics,
        stderr,
        unanswered,
        providerLost,
        diskFull,
        state: backend?.state(),
      };
    });
    run = { done, proxied, interrupt, kill: engine.kill, drainEvents: () => output.drain() };
    return run;
  } catch (error) {
    await release({ gently: false });
    throw error;
  }
}

/** Of the provider cache a sandbox shows only these packages, since the rest names other instances and holds their builds. */
async function filesFor(ctx: EngineContext, { reads = [], writes }: RunOptions): Promise<Grants> {
  return { reads: [...reads, ...(await new ProviderCache(ctx).packagesIn(providersDir(ctx.cwd)))], writes };
}

export async function runEngine(ctx: EngineContext, options: RunOptions): Promise<EngineExit> {
  return (await startEngine(ctx, options)).done;
}

export function throwIfCancelled({ signal }: EngineContext): void {
  if (signal?.aborted) throw new TempehError('cancelled', 'The operation was cancelled.');
}

function wasKilled({ code, stderr }: ProcessEnd): boolean {
  return code === undefined || code === PANIC_EXIT_CODE || (code === 2 && /^goroutine \d+ /m.test(stderr));
}
