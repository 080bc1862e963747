import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { TempehError } from '../../model/errors.js';
import { isTooOld, NEEDED_TEMPORAL } from '../../service/temporal-version.js';
import { PINS } from '../tools/pins.js';
import { serverEnv } from './server.js';

/** It answers in a tenth of a second. One that hangs is left for the server's start to report. */
const ANSWER_MS = 10_000;

/** The version of the server inside a Temporal CLI, if it says. Throws if that is too old. */
export async function checkServerIn(binary: string): Promise<string | undefined> {
  const said = await promisify(execFile)(binary, ['--version'], { env: serverEnv(), timeout: ANSWER_MS }).catch(
    () => undefined,
  );
  const version = /\bserver (\d+\.\d+[\w.-]*)/i.exec(said?.stdout ?? '')?.[1];
  if (!isTooOld(version)) return version;
  throw new TempehError(
    'unavailable',
    `${binary} has Temporal server ${version}, and Tempeh needs ${NEEDED_TEMPORAL} or later. Upgrade it ` +
      `(${PINS.temporal.instructions}), or take it off PATH so that Tempeh installs its own.`,
  );
}
