// What the two recorders share. Import it first: Temporal's SDK and Tempeh both put the host's name in histories.
import { randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { syncBuiltinESMExports } from 'node:module';
import os from 'node:os';
import { join } from 'node:path';
import { listen, ROOT } from '../bench/support.mjs';

const hostname = os.hostname();
os.hostname = () => 'recorder';
syncBuiltinESMExports();

/** Settings for a rig: a throwaway key, and a webhook that takes everything. */
export async function recorderEnv() {
  const hook = createServer((request, response) => request.resume().on('end', () => response.end()));
  return {
    TEMPEH_KEY: randomBytes(32).toString('base64'),
    TEMPEH_USER: 'recorder',
    TEMPEH_METRICS_ADDRESS: 'off',
    TEMPEH_WEBHOOK_URL: await listen(hook),
    TEMPEH_WEBHOOK_SECRET: 'throwaway',
    NODE_OPTIONS: `--import=${import.meta.url}`,
  };
}

/**
 * Of bytes it gives only the runs of text, since compressed ones would spell a short host name by chance.
 * @param {unknown} value @returns {string}
 */
function textOf(value) {
  if (value instanceof Uint8Array)
    return textOf(
      Buffer.from(value)
        .toString('latin1')
        .match(/[ -~]{12,}/g) ?? [],
    );
  return typeof value === 'object' && value !== null ? Object.values(value).map(textOf).join('\n') : String(value);
}

/** @param {string} what @param {unknown} value */
export function requireAnonymous(what, value) {
  const text = textOf(value);
  const found = [ROOT, `${os.homedir()}/`, `@${hostname}`, `${hostname}-`].find((own) => text.includes(own));
  if (found) throw new Error(`${what} holds ${found}, which belongs to this machine. Nothing was recorded.`);
}

/** A stack trace names the folder that the worker ran from, and replay never reads it. @param {unknown} value */
function dropStackTraces(value) {
  if (typeof value !== 'object' || value === null || value instanceof Uint8Array) return;
  if ('stackTrace' in value && value.stackTrace) value.stackTrace = '';
  for (const each of Object.values(value)) dropStackTraces(each);
}

/** @param {import('@temporalio/client').Client} temporal */
export async function historiesOf(temporal) {
  const { historyToJSON } = await import('@temporalio/common/lib/proto-utils');
  const runs = [];
  for await (const { type, workflowId, runId } of temporal.workflow.list({ query: 'TaskQueue = "tempeh"' })) {
    const history = await temporal.workflow.getHandle(workflowId, runId).fetchHistory();
    dropStackTraces(history);
    requireAnonymous(`The history of ${workflowId}`, history);
    runs.push({ type, workflowId, history: JSON.parse(historyToJSON(history)) });
  }
  return runs;
}

/**
 * Returns what writes this version's fixture. One that exists stands for a release, and is never recorded again.
 * @param {string} name @returns {(content: string | Uint8Array) => void}
 */
export function newFixture(name) {
  /** @type {{ version: string }} */
  const { version } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const folder = join(ROOT, 'test/fixtures/releases', version);
  if (existsSync(join(folder, name))) throw new Error(`${version} has its ${name}. Raise the version first.`);
  return (content) => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, name), content);
  };
}
