import { setTimeout as sleep } from 'node:timers/promises';
import {
  ApplicationFailure,
  Client,
  Connection,
  isGrpcServiceError,
  NamespaceNotFoundError,
  WithStartWorkflowOperation,
  type Workflow,
  WorkflowNotFoundError,
  type WorkflowStartOptions,
  WorkflowUpdateFailedError,
} from '@temporalio/client';
import { type ErrorCode, TempehError } from '../model/errors.js';
import { TASK_QUEUE, workflowIdOf } from '../model/names.js';
import type { ArgsOf, InstanceQueries, InstanceSignals, InstanceUpdates, ReplyOf } from '../model/protocol.js';
import type { WorkerIdentity } from '../model/worker-identity.js';
import { recentWorkers } from './recent-workers.js';
import { clientOptionsOf, type TemporalTarget, unreachable } from './temporal-target.js';
import { isTooOld, NEEDED_TEMPORAL } from './temporal-version.js';

export const WORKER_WAIT_MS = 15_000;
const CONNECT_MS = 4000;
/** A workflow's start, and its first task. */
const FIRST_EVENTS = 2;
const GRPC = { NOT_FOUND: 5, PERMISSION_DENIED: 7, UNIMPLEMENTED: 12, UNAVAILABLE: 14, UNAUTHENTICATED: 16 };

export type UpdateRequest<N extends keyof InstanceUpdates> = ArgsOf<InstanceUpdates, N>[0] & { id: string };

/** No worker answered in time. The request may still reach one, unless its caller withdraws it. */
export class NoAnswer extends Error {
  /** `unreachable` says that Temporal itself did not answer. */
  constructor(readonly unreachable: boolean) {
    super('No answer came.');
  }
}

/** Tempeh's calls to Temporal. Each has a deadline, and fails with an error that a person can act on. */
export class Temporal {
  readonly #calls = new Set<Promise<unknown>>();

  constructor(
    readonly client: Client,
    readonly target: TemporalTarget,
  ) {}

  static async connect(target: TemporalTarget): Promise<Temporal> {
    try {
      const connection = await Connection.connect({ ...clientOptionsOf(target), connectTimeout: CONNECT_MS });
      return new Temporal(new Client({ connection, namespace: target.namespace }), target);
    } catch (error) {
      throw explain(target, error) ?? unreachable(target);
    }
  }

  /** Sends an update, starting the instance's workflow if need be. Sending one again is harmless. */
  async update<N extends keyof InstanceUpdates>(
    instance: string,
    name: N,
    argument: UpdateRequest<N>,
    signal?: AbortSignal,
  ): Promise<ReplyOf<InstanceUpdates, N>> {
    const deadline = Date.now() + WORKER_WAIT_MS;
    for (;;) {
      const startWorkflowOperation = new WithStartWorkflowOperation('moduleLifecycle', startOptions(instance));
      try {
        const send = () =>
          this.client.workflow.executeUpdateWithStart<Workflow, ReplyOf<InstanceUpdates, N>, [unknown]>(name, {
            args: [argument],
            updateId: `${name}-${argument.id}`,
            startWorkflowOperation,
          });
        return await this.#before(deadline, () => (signal ? this.client.withAbortSignal(signal, send) : send()));
      } catch (error) {
        // An update that a workflow took with it as it continued as new has a failure type of the server's own.
        const failure = error instanceof WorkflowUpdateFailedError ? error.cause : undefined;
        if (failure instanceof ApplicationFailure && /^[a-z-]+$/.test(failure.type ?? '')) {
          throw new TempehError(failure.type as ErrorCode, failure.message);
        }
        if (lacksUpdates(error)) throw withoutUpdates(this.target, await this.version());
        const known = explain(this.target, error);
        if (known) throw known;
        if (Date.now() >= deadline || signal?.aborted) throw new NoAnswer(codeOf(error) === GRPC.UNAVAILABLE);
        await sleep(100);
      }
    }
  }

  /** Temporal keeps a signal for as long as it takes a worker to come. */
  signal<N extends keyof InstanceSignals>(
    instance: string,
    signal: N,
    ...signalArgs: ArgsOf<InstanceSignals, N>
  ): Promise<unknown> {
    return this.call(() =>
      this.client.workflow.signalWithStart<Workflow, unknown[]>('moduleLifecycle', {
        ...startOptions(instance),
        signal,
        signalArgs,
      }),
    );
  }

  /** It needs a worker. */
  query<N extends keyof InstanceQueries>(
    instance: string,
    name: N,
    ...args: ArgsOf<InstanceQueries, N>
  ): Promise<ReplyOf<InstanceQueries, N>> {
    const workflow = this.client.workflow.getHandle(workflowIdOf(instance));
    return this.call(() => workflow.query<ReplyOf<InstanceQueries, N>, unknown[]>(name, ...args));
  }

  /** Runs a workflow that changes nothing, and waits for its result. Nothing if it fails, or has no worker. */
  async execute<T>(type: string, options: WorkflowStartOptions): Promise<T | undefined> {
    const handle = await this.call(() => this.client.workflow.start(type, options));
    for (let events = FIRST_EVENTS; ; ) {
      const deadline = Date.now() + WORKER_WAIT_MS;
      const ended = await this.#before(deadline, () => handle.result()).then(
        (result: T) => ({ result }),
        () => (Date.now() < deadline ? { result: undefined } : undefined),
      );
      if (ended) return ended.result;
      const { historyLength, raw } = await this.call(() => handle.describe());
      const isStuck = historyLength === events && raw.pendingWorkflowTask;
      events = historyLength;
      if (!isStuck) continue;
      await this.call(() => handle.terminate('No worker took it.')).catch(() => undefined);
      return undefined;
    }
  }

  /** Starts an instance's workflow from its record in the store, unless it is running. */
  resume(instance: string): Promise<unknown> {
    return this.call(() => this.client.workflow.start('moduleLifecycle', startOptions(instance)));
  }

  /** The first run of the instance's workflow, which stays the same as it continues as new. Nothing if none is open. */
  async firstRunOf(instance: string): Promise<string | undefined> {
    const describe = () => this.client.workflow.getHandle(workflowIdOf(instance)).describe();
    return this.call(() =>
      describe().then(
        ({ status, raw }) =>
          ['RUNNING', 'CONTINUED_AS_NEW'].includes(status.name)
            ? (raw.workflowExecutionInfo?.firstRunId ?? '')
            : undefined,
        (error) => (error instanceof WorkflowNotFoundError ? undefined : Promise.reject(error)),
      ),
    );
  }

  /** It differs for a namespace that was made again under the same name, as on a new server. */
  async namespaceId(): Promise<string> {
    const { namespace } = this.target;
    return (
      (await this.call(() => this.client.workflowService.describeNamespace({ namespace }))).namespaceInfo?.id ?? ''
    );
  }

  /** Nothing if the server does not say, or cannot be asked. */
  version(): Promise<string | undefined> {
    return this.call(() => this.client.workflowService.getSystemInfo({})).then(
      ({ serverVersion }) => serverVersion || undefined,
      () => undefined,
    );
  }

  /** Returns the server's version, and throws if it is too old. A client learns that from its first update instead. */
  async checkVersion(): Promise<string | undefined> {
    const version = await this.version();
    if (!isTooOld(version)) return version;
    // An older server may have been set to offer update-with-start. It then finds fault with this empty request.
    const { namespace } = this.target;
    const ask = () => this.client.workflowService.executeMultiOperation({ namespace });
    if (await this.#before(Date.now() + CONNECT_MS, ask).then(() => false, lacksUpdates)) {
      throw withoutUpdates(this.target, version);
    }
    return version;
  }

  /** The workers that polled in the last few minutes. Some may have died since. */
  workers(): Promise<WorkerIdentity[]> {
    return this.call(() => recentWorkers(this.client, this.target.namespace));
  }

  /** Makes any call to Temporal under a deadline. Errors that are not about reaching it pass through. */
  async call<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await this.#before(Date.now() + WORKER_WAIT_MS, work);
    } catch (error) {
      const lost = [GRPC.UNAVAILABLE, 4].includes(codeOf(error) ?? 0);
      throw explain(this.target, error) ?? (lost ? unreachable(this.target) : error);
    }
  }

  /** Lets calls under way end first: the SDK retries them on a timer, which throws where nothing can catch it. */
  async close(): Promise<void> {
    while (this.#calls.size > 0) await Promise.allSettled(this.#calls);
    await this.client.connection.close();
  }

  #before<T>(deadline: number, work: () => Promise<T>): Promise<T> {
    const call = this.client.withDeadline(deadline, work).finally(() => this.#calls.delete(call));
    this.#calls.add(call);
    return call;
  }
}

function startOptions(instance: string) {
  return {
    workflowId: workflowIdOf(instance),
    taskQueue: TASK_QUEUE,
    args: [{ name: instance }],
    workflowIdConflictPolicy: 'USE_EXISTING' as const,
  };
}

function grpcErrorOf(error: unknown): { code: number; details: string; message: string } | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error && error.cause ? grpcErrorOf(error.cause) : undefined;
}

const codeOf = (error: unknown) => grpcErrorOf(error)?.code;

/** Up to 1.23 a server lacks update-with-start. A later one that has it turned off answers as if access were refused. */
function lacksUpdates(error: unknown): boolean {
  // A worker's connection leaves `details` empty.
  const { code, message = '' } = grpcErrorOf(error) ?? {};
  return (
    code === GRPC.UNIMPLEMENTED || (code === GRPC.PERMISSION_DENIED && /is disabled on this namespace/.test(message))
  );
}

function withoutUpdates({ namespace, connection }: TemporalTarget, version: string | undefined): TempehError {
  const message = isTooOld(version)
    ? `is version ${version}, and Tempeh needs ${NEEDED_TEMPORAL} or later, for update-with-start. Upgrade the server.`
    : `does not offer update-with-start in ${namespace}. Tempeh needs ${NEEDED_TEMPORAL} or later, with ` +
      'frontend.enableUpdateWorkflowExecution and frontend.enableExecuteMultiOperation left on.';
  return new TempehError('unavailable', `Temporal at ${connection.address} ${message}`);
}

/** The errors that waiting will not mend. */
function explain({ namespace, connection }: TemporalTarget, error: unknown): TempehError | undefined {
  const { code, details = '' } = grpcErrorOf(error) ?? {};
  if (error instanceof NamespaceNotFoundError || (code === GRPC.NOT_FOUND && /namespace/i.test(details))) {
    const message = `Temporal at ${connection.address} has no namespace ${namespace}. Create it, or set TEMPORAL_NAMESPACE.`;
    return new TempehError('unavailable', message);
  }
  if (code === GRPC.PERMISSION_DENIED || code === GRPC.UNAUTHENTICATED) {
    const message = `Temporal at ${connection.address} refused access to ${namespace}. Check TEMPORAL_API_KEY or the client certificate.`;
    return new TempehError('unavailable', message);
  }
  return undefined;
}
