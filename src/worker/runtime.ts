import { DefaultLogger, makeTelemetryFilterString, NativeConnection, Runtime } from '@temporalio/worker';
import { printable } from '../model/printable.js';
import { Temporal } from '../service/temporal.js';
import { proxyAddressOf, type TemporalTarget, unreachable } from '../service/temporal-target.js';

export type Level = 'info' | 'warn' | 'error';
/** Takes a worker's log. Fields hold names, ids and counts, never a value from a spec or a state. */
export type Log = (level: Level, message: string, fields?: Record<string, unknown>) => void;

export const logJson: Log = (level, message, fields) =>
  void process.stderr.write(
    `${printable(JSON.stringify({ time: new Date().toISOString(), level, message, ...fields }))}\n`,
  );

/** Failed activities are how operations report bad input, and their results say so already. */
const ROUTINE =
  /^No workflows registered|^Activity failed|^Local activity failed|Activity not found on completion|Task not found when completing/;

/** Connects a worker. Temporal's runtime is one per process, so a program that has installed its own keeps it. */
export async function connectWorker(target: TemporalTarget, log: Log): Promise<NativeConnection> {
  try {
    Runtime.install({
      logger: new DefaultLogger('WARN', ({ level, message, meta }) => {
        const fields = {
          workflow: meta?.workflowId,
          cause: meta?.error instanceof Error ? meta.error.message : undefined,
        };
        if (!ROUTINE.test(message)) log(level === 'ERROR' ? 'error' : 'warn', message, fields);
      }),
      telemetryOptions: {
        logging: { filter: makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' }), forward: {} },
      },
      shutdownSignals: [],
    });
  } catch {
    // It is installed already.
  }
  let connection: NativeConnection | undefined;
  try {
    const { proxy } = target;
    connection = await NativeConnection.connect({
      ...target.connection,
      proxy: proxy && { type: 'http-connect', targetHost: proxyAddressOf(proxy), basicAuth: proxy.credentials },
    });
    await connection.workflowService.describeNamespace({ namespace: target.namespace });
    return connection;
  } catch {
    await connection?.close();
    return explainFailure(target);
  }
}

/** The worker's own connection hardly says why it failed. A client's tells a refused key from a missing namespace. */
async function explainFailure(target: TemporalTarget): Promise<never> {
  const temporal = await Temporal.connect(target);
  try {
    await temporal.call(() => temporal.client.workflowService.describeNamespace({ namespace: target.namespace }));
  } finally {
    await temporal.close();
  }
  throw unreachable(target);
}
