import { Context } from '@temporalio/activity';
import { formatJson } from '../formats/exact-json.js';
import type { ConnectOptions, Tempeh } from '../index.js';
import { invalid, TempehError } from '../model/errors.js';
import type { SettingsOptions } from '../model/instance-settings.js';
import { checkName } from '../model/names.js';
import type { AnyModule, ModuleTypes, ReasonOption, SpecOptions } from '../model/options.js';
import type { OperationReport } from '../service/backend.js';
import type { Outcome } from '../service/types.js';
import { guarded, heartbeating, toFailure } from './guard.js';

// The entry point `tempeh-iac/activities`. Arguments and results are in the caller's history, so they hold no secret.
// These run in the caller's worker and read its files, so they are users of the library, as the CLI is.

/** A cancel has no other way here. The caller's worker throttles these, by settings that are the caller's to choose. */
const HEARTBEAT_MS = 200;

export interface InstanceRequest extends ReasonOption {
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
  let opening: Promise<Tempeh> | undefined;
  const open = async (call: keyof TempehActivities, request: InstanceRequest) => {
    refuseSecrets(request);
    const { Tempeh } = await import('../index.js');
    const checkOptions = await Tempeh.loadOptionChecks();
    checkOptions(call, request);
    opening ??= Tempeh.open(options, { checkOptions }).catch((error) => {
      opening = undefined;
      throw error;
    });
    return opening;
  };
  const activities = {
    async applyInstance(request: ApplyRequest) {
      const tempeh = await open('applyInstance', request);
      const report = await perform(tempeh, 'apply', request);
      const { operationId, changed, stateVersion, outputs } = await tempeh.instance(request.name).applyResultOf(report);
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
      const tempeh = await open('refreshInstance', request);
      const { outcome, drift } = await perform(tempeh, 'refresh', request);
      return { ...outcome, drifted: drift.map(({ address }) => address) };
    },
    async destroyInstance(request: InstanceRequest) {
      const tempeh = await open('destroyInstance', request);
      if (!(await tempeh.connection.backend.outline(checkName(request.name)))) return { changed: false };
      const { changed } = await tempeh.instance(request.name).applyResultOf(await perform(tempeh, 'destroy', request));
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
  tempeh: Tempeh,
  kind: 'apply' | 'refresh' | 'destroy',
  request: ApplyRequest,
): Promise<OperationReport> {
  const { backend, env } = tempeh.connection;
  const { name, secretsFromEnv = {}, reason, ...spec } = request;
  const instance = tempeh.instance(name);
  const context = Context.current();
  const { namespace, workflowExecution: { workflowId = null, runId = null } = {}, activityId } = context.info;

  const start = async (id: string): Promise<string> => {
    const secrets = readSecrets(secretsFromEnv, env);
    await backend.requireStanding('An activity');
    const call = await instance.callFor(kind, { ...spec, secrets } as SpecOptions);
    const by = `workflow ${workflowId}`.replace(/\p{Cc}/gu, ' ').slice(0, 200);
    const asked = kind === 'refresh' ? { kind } : { kind, consent: true };
    return backend.because(reason).submit({ ...call, ...asked, id, by });
  };
  return heartbeating(async (signal) => {
    const earlier = await backend.operationFor(name, [namespace, workflowId, runId, activityId]);
    const id = earlier.ended ? earlier.id : await start(earlier.id);
    const report = await backend.awaitOperation(name, id, signal).catch(async (error) => {
      // A timeout or a stopping worker leaves the operation to the next attempt. Only the workflow can call it off.
      if (context.cancellationDetails?.cancelRequested) await instance.cancel({ operationId: id });
      throw error;
    });
    if (!('failure' in report)) return report;
    // A retry would find this same result.
    throw toFailure(new TempehError(report.failure.code, report.failure.message), () => false);
  }, HEARTBEAT_MS);
}

function readSecrets(variables: Record<string, string>, env: NodeJS.ProcessEnv): Record<string, string> {
  const secrets = Object.entries(variables).map(([input, variable]) => {
    const value = env[variable];
    if (value === undefined)
      throw invalid(`The secret ${input} reads ${variable}, which this worker's environment lacks.`);
    return [input, value];
  });
  return Object.fromEntries(secrets);
}

function forHistory(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return typeof value === 'bigint' ? String(value) : value;
  if (Array.isArray(value)) return value.map(forHistory);
  if (Object.getPrototypeOf(value) !== Object.prototype) return formatJson(value);
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, forHistory(item)]));
}
