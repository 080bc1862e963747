import { stat } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseAccessFile, readAccessText } from '../../formats/access.js';
import type { AccessRules } from '../../model/access-rules.js';
import { invalid, messageOf, TempehError } from '../../model/errors.js';
import { FRESH_MS, Recent } from './recent.js';

/** An editor may empty a file before it fills it, and that should cut off nobody. */
const SAVING_MS = 200;
const NO_RULES: AccessRules = { url: undefined, people: undefined, jobs: [] };

/** The access file as it is now. */
export interface AccessFile {
  /** Throws `unauthenticated` while the file is broken. */
  rules(): Promise<AccessRules>;
  /** Never for letting anyone in. */
  lastSound(): Promise<AccessRules>;
  /** Why it is broken, if it is. Only for administrators. */
  fault(): Promise<string | undefined>;
}

/** Throws if the file is broken. */
export async function openAccessFile(
  path: string | undefined,
  env: NodeJS.ProcessEnv,
  log: (text: string) => void,
): Promise<AccessFile> {
  if (path === undefined)
    return { rules: async () => NO_RULES, lastSound: async () => NO_RULES, fault: async () => undefined };
  let sound: { text?: string; rules: AccessRules } = { rules: NO_RULES };
  let fault: string | undefined;

  const read = async () => {
    if ((await stat(path).catch(() => undefined))?.isFile() === false)
      throw invalid(`The access file ${path} is not a plain file. The server reads it again as it runs.`);
    const text = await readAccessText(path);
    if (text === sound.text) return false;
    sound = { text, rules: await parseAccessFile(path, text, env) };
    return true;
  };
  const readAgain = async () => {
    try {
      const changed = await read().catch((error) => (fault ? Promise.reject(error) : sleep(SAVING_MS).then(read)));
      if (changed || fault) log(`The access file ${path} has changed, and is in force.`);
      fault = undefined;
    } catch (error) {
      const found = `No person or job gets in until the access file is mended. ${messageOf(error)}`;
      if (found !== fault) log(found);
      fault = found;
    }
  };
  await read();

  const readings = new Recent<void>(FRESH_MS);
  const lastSound = () => readings.get(path, readAgain).then(() => sound.rules);
  return {
    lastSound,
    fault: () => lastSound().then(() => fault),
    async rules() {
      const rules = await lastSound();
      if (!fault) return rules;
      throw new TempehError(
        'unauthenticated',
        "The server's access file is broken, so only tokens get in. `tempeh doctor` gives an administrator the line.",
      );
    },
  };
}
