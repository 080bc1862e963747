import type { EngineName } from '../../model/spec.js';
import { LOCK_FILE } from '../lock-file.js';

/** The one file of a wrapping root. */
export const WRAPPER_FILE = 'main.tf.json';
/** Part of the name of every other file that Tempeh writes for the engine. It sorts after most names. */
export const GENERATED = 'zz_tempeh';

const EXTENSION = /\.(tf|tofu)(\.json)?$/;

export function isConfigFile(name: string): boolean {
  return EXTENSION.test(name) && !name.startsWith('.');
}

/** A file that the engine reads by its name alone, in a module's folder or a root's. */
export function isEngineFile(name: string): boolean {
  return isConfigFile(name) || name === LOCK_FILE || /(?:^terraform|\.auto)\.tfvars(?:\.json)?$/.test(name);
}

export function isOverrideFile(name: string): boolean {
  return isConfigFile(name) && /(?:^|_)override$/.test(name.replace(EXTENSION, ''));
}

/** The files that an engine reads, in its order. To tofu `x.tofu` hides `x.tf`; Terraform sees only the latter. */
export function filesInEffect(names: string[], engine: EngineName): string[] {
  const read = names.filter(isConfigFile).filter((name) => {
    const tofuName = name.replace(EXTENSION, '.tofu$2');
    return engine === 'tofu' ? name === tofuName || !names.includes(tofuName) : name !== tofuName;
  });
  read.sort();
  return [...read.filter((name) => !isOverrideFile(name)), ...read.filter(isOverrideFile)];
}

/** A name for an override file that wins over all of `names`, since the last by name does. */
export function lastOverrideName(names: string[]): string {
  const usual = `${GENERATED}_override.tf.json`;
  const last = names
    .filter(isOverrideFile)
    .sort((a, b) => Buffer.compare(Buffer.from(a), Buffer.from(b)))
    .at(-1);
  return last === undefined || last < usual ? usual : `${last}_${usual}`;
}
