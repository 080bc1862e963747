import { Context } from '@temporalio/activity';
import { type ConnectOptions, openSession } from '../client/client.js';
import { Instance } from '../client/instance.js';
import { buildInput, refuseLocalState, settingsWith } from '../client/spec.js';
import { formatJson } from '../formats/exact-json.js';
import { invalid, TempehError } from '../model/errors.js';
import type { OperationResult } from '../model/messages.js';
import { checkName } from '../model/names.js';
import { checkOptions } from '../model/options.js';
import { awaitResult, type Submission, submit } from '../service/operations.js';
import { applyResultOf, refreshResultOf } from '../service/results.js';
import type { Session } from '../service/session.js';
import type { AnyModule, ModuleTypes, Outcome, SettingsOptions, SpecOptions } from '../service/types.js';
import { isWithdrawn, readResult } from '../store/operations.js';
import { readRecord } from '../store/records.js';
import { guarded, heartbeating, toFailure } from './guard.js';

// The entry point `tempeh-iac/activities`. Arguments and results are in the caller's history, so they hold no secret.

export interface InstanceRequest {
  name: string;
  /** Secret inputs, each by the name of an environment variable of the worker that runs the activity. */
  secretsFromEnv?: Record<string, string> | undefined;
  /** Files on that worker. */
  providerFiles?: string[] | undefined;
}

type PublicSpec = 'module' | 'version' | 'inputs' | 'vars' | 'varFiles' | 'providers' | 'include' | 'root' | 'engine';

export type ApplyRequest<M extends ModuleTypes = AnyModule> = InstanceRequest &
  Pick<SpecOptions<M>, PublicSpec> & { settings?: SettingsOptions | undefined };

export interface Applied extends Omit<Outcome, 'state'> {
  /** Those that are not sensitive. A number that JSON would round is a string of its digits. */
  outputs: Record<string, unknown>;
  sensitiveOutputs: string[];
}

export interface TempehActivities {
  applyInstance(request: ApplyRequest): Promise<Applied>;
  refreshInstance(request: InstanceRequest): Promise<Omit<Outcome, 'state'> & { drifted: string[] }>;
  /** An instance that was never made counts as destroyed, so this can undo an apply that failed at any point. */
  destroyInstance(request: InstanceRequest): Promise<{ changed: boolean }>;
}

/** Activities for a worker of your own. A retry of one follows the operation that its first attempt started. */
export function createActivities(options: ConnectOptions = {}): TempehActivities {
  let opening: Promise<Session> | undefined;
  const open = () => {
    const noWorker = () => Promise.reject(invalid('These activities need a standing Tempeh worker.'));
    opening ??= openSession(options, noWorker).catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
  const activities = {
    async applyInstance(request: ApplyRequest) {
      refuseSecrets(request);
      checkOptions('applyInstance', request);
      const session = await open();
      const result = await perform(session, 'apply', request);
      const { operationId, changed, stateVersion, outputs } = await applyResultOf(session.store, request.name, result);
      const sensitiveOutputs = Object.getOwnPropertyNames(outputs).filter(
        (name) => !Object.keys(outputs).includes(name),
      );
      return {
        operationId,
        changed,
        stateVersion,
        outputs: forHistory(outputs) as Applied['outputs'],
        sensitiveOutputs,
      };
    },
    async refreshInstance(request: InstanceRequest) {
      refuseSecrets(request);
      checkOptions('refreshInstance', request);
      const session = await open();
      const result = await perform(session, 'refresh', request);
      const { operationId, changed, stateVersion, drift } = await refreshResultOf(session.store, result);
      return { operationId, changed, stateVersion, drifted: drift.map(({ address }) => address) };
    },
    async destroyInstance(request: InstanceRequest) {
      refuseSecrets(request);
      checkOptions('destroyInstance', request);
      const session = await open();
      if (!(await readRecord(session.store, checkName(request.name)))) return { changed: false };
      const { changed } = await applyResultOf(session.store, request.name, await perform(session, 'destroy', request));
      return { changed };
    },
  };
  return guarded(activities, ({ code }) => code === 'unavailable');
}

function refuseSecrets(request: InstanceRequest): void {
  const unsafe = ['secrets', 'env', 'state'].find((key) => Object.hasOwn(request ?? {}, key));
  if (!unsafe) return;
  throw invalid(`"${unsafe}" would put secrets in the workflow's history. Use secretsFromEnv or providerFiles.`);
}

function perform(
  session: Session,
  kind: 'apply' | 'refresh' | 'destroy',
  request: ApplyRequest,
): Promise<OperationResult> {
  const name = checkName(request.name);
  const context = Context.current();
  return heartbeating(async (signal) => {
    let id = await operationId(session, name);
    let result = await readResult(session.store, name, id);
    if (!result)
      id = await start(
        session,
        {
          kind,
          id,
          by: `workflow ${context.info.workflowExecution?.workflowId}`.replace(/\p{Cc}/gu, ' ').slice(0, 200),
        },
        request,
      );
    try {
      result ??= await awaitResult(session, name, id, { signal });
    } catch (error) {
      // A timeout or a stopping worker leaves the operation to the next attempt. Only the workflow can call it off.
      if (context.cancellationDetails?.cancelRequested) await new Instance(session, name).cancel({ operationId: id });
      throw error;
    }
    if (!result.error) return result;
    // The engine's own words stay sealed. A retry would find this same result.
    const message = `${result.error.message}${result.error.detail ? ` See \`tempeh logs ${name}\`.` : ''}`;
    throw toFailure(new TempehError(result.error.code, message), () => false);
  });
}

/** The same for every attempt of one activity, except past an id that an attempt withdrew when no worker answered. */
async function operationId({ store }: Session, name: string): Promise<string> {
  const { namespace, workflowExecution, activityId } = Context.current().info;
  for (let withdrawn = 0; ; withdrawn += 1) {
    const seed = JSON.stringify([
      namespace,
      workflowExecution?.workflowId,
      workflowExecution?.runId,
      activityId,
      withdrawn,
    ]);
    const id = `activity-${store.digest(Buffer.from(seed)).slice(0, 24)}`;
    if (!(await isWithdrawn(store, name, id))) return id;
  }
}

async function start(session: Session, submission: Submission, request: ApplyRequest): Promise<string> {
  const { store } = session;
  const { name, secretsFromEnv = {}, settings, ...spec } = request;
  const secrets = Object.entries(secretsFromEnv).map(([input, variable]) => {
    const value = session.settings.env[variable];
    if (value === undefined)
      throw invalid(`The secret ${input} reads ${variable}, which this worker's environment lacks.`);
    return [input, value];
  });
  await session.requireStanding('An activity');
  const record = await readRecord(store, name);
  const given = { ...spec, secrets: Object.fromEntries(secrets) } as SpecOptions;
  if (!record?.head) await refuseLocalState(name, given);
  return submit(session, name, record, {
    ...submission,
    input: await buildInput(store, record, given),
    settings: settingsWith(record, { module: spec.module, settings }),
    consent: submission.kind !== 'refresh',
  });
}

function forHistory(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint' ? String(value) : value;
  if (Array.isArray(value)) return value.map(forHistory);
  if (Object.getPrototypeOf(value) !== Object.prototype) return formatJson(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, forHistory(item)]));
}
