import { checkEnv, readEngineVersion } from '../client/spec.js';
import { parseProviders } from '../formats/files/providers.js';
import { LOCK_FILE } from '../formats/lock-file.js';
import { digestOf } from '../formats/module/snapshot.js';
import { isLocalSource } from '../formats/module/source.js';
import { uploadedEntries } from '../formats/module/uploaded.js';
import { pinsFromLock } from '../formats/pins.js';
import { checkAddress } from '../model/address.js';
import { invalid } from '../model/errors.js';
import { LIMITS } from '../model/limits.js';
import { checkInputSize, type OperationInput } from '../model/pinned-spec.js';
import { textOf } from '../model/text.js';
import type { Files, Upload } from '../service/backend.js';
import { checkShape } from './body.js';
import { bytesOf } from './schemas/common.js';

// The library checks all this as it reads its caller's files. A request need not have come from the library.

export function readUpload(upload: { input: OperationInput; files: Record<string, string> } | undefined) {
  return upload && ({ input: upload.input, files: readFiles([upload.input], upload.files) } satisfies Upload);
}

/** Checks inputs, and gives the files that they name. */
export function readFiles(inputs: OperationInput[], given: Record<string, string>): Files {
  const files = new Map<string, Uint8Array>();
  const digests = new Map<string, string>();
  const sent = (key: string) => {
    if (!Object.hasOwn(given, key)) throw invalid('The request refers to a file that was not sent with it.');
    return bytesOf(given[key] as string);
  };
  for (const input of inputs) {
    checkInput(input);
    const module = input.spec?.module;
    if (module?.kind === 'local') {
      const { archive, digest } = module.snapshot;
      if (!files.has(archive)) {
        files.set(archive, sent(archive));
        digests.set(archive, digestOf(uploadedEntries(files.get(archive) as Uint8Array)));
      }
      // A review holds a later run to this digest.
      if (digest !== digests.get(archive)) throw invalid("A module's digest is not that of its uploaded files.");
    }
    const pins = input.adopted?.pins;
    if (pins === undefined) continue;
    if (files.has(pins)) throw invalid('The request gives one file as both a module and pins.');
    const lock = uploadedEntries(sent(pins)).find(({ path }) => path === LOCK_FILE)?.content;
    files.set(pins, pinsFromLock(lock ? textOf(lock) : ''));
  }
  return Object.fromEntries(files);
}

/** A rollback plans an earlier copy of the module. Another would be stored beside it unseen, and run by a later request. */
export function refuseModuleInRollback({ spec }: OperationInput = {}): void {
  if (spec?.module) throw invalid('A rollback returns to an earlier module, and takes no other.');
}

function checkInput({ spec = {}, options = {} }: OperationInput): void {
  const { module, engineVersion, env = {}, plainEnv = [], providers = {} } = spec;
  checkInputSize(spec);
  checkEnv(env);
  // Otherwise it would unmask a value that someone else has stored.
  if (!plainEnv.every((name) => Object.hasOwn(env, name)))
    throw invalid("plainEnv may name only variables of the request's own env.");
  if (engineVersion && readEngineVersion(engineVersion) !== engineVersion)
    throw invalid("Give an engine's version in the form 1.9.1.");
  if (module?.kind === 'remote' && isLocalSource(module.source))
    throw invalid('The server reads no folder. Upload a copy of the module, as the CLI does.');
  parseProviders(Object.fromEntries(Object.entries(providers).map(([key, json]) => [key, settingsIn(json)])));
  const { targets = [], replace = [], imports = [] } = options;
  for (const address of [...targets, ...replace, ...imports.map((one) => one.address)]) checkAddress(address, 'Option');
}

function settingsIn(json: string): unknown {
  checkShape(Buffer.from(json), LIMITS.nestingDepth);
  try {
    return JSON.parse(json);
  } catch {
    throw invalid("A provider's settings must be JSON text.");
  }
}
