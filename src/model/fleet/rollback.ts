import { type Difference, isCredential } from '../differences.js';
import { type PinnedSpec, secretEnv } from '../pinned-spec.js';
import type { Spec } from '../spec.js';
import { describeEffects, type Effect } from './groups.js';
import type { Undo } from './run.js';

/** These are inputs by another way in. */
const isInputVariable = (name: string) => name.startsWith('TF_VAR_');

/**
 * The `earlier` spec with the credentials of the `current` one, since its own may have expired. Secrets, provider
 * settings and the environment all count as credentials, unless a variable is plain.
 */
export function withCurrentCredentials(earlier: PinnedSpec, current: PinnedSpec): Spec {
  const inputs = Object.entries(earlier.spec.inputs).map(([name, input]) => {
    const now = Object.hasOwn(current.spec.inputs, name) ? current.spec.inputs[name] : undefined;
    return [name, now && isCredential(input) && isCredential(now) ? now : input];
  });
  const { providerBlocks } = earlier.snapshot.info;
  const providers = Object.entries(current.spec.providers).flatMap(([key, settings]) => {
    if (Object.hasOwn(earlier.spec.providers, key)) return [[key, settings]];
    // What was added with another provider needs that to be deleted, and the earlier module cannot say whose it is.
    if (key.includes('.') || Object.hasOwn(providerBlocks, key)) return [];
    return [[key, withSource(settings, current.snapshot.info.requiredProviders[key]?.source)]];
  });
  const secretNow = secretEnv(current.spec);
  const isCredentialNow = (name: string) => Object.hasOwn(secretNow, name) && !isInputVariable(name);
  const wasPlain = earlier.spec.plainEnv ?? [];
  const isRestored = (name: string) =>
    !isCredentialNow(name) &&
    (isInputVariable(name) || wasPlain.includes(name) || current.spec.plainEnv?.includes(name));
  const variables = Object.entries(earlier.spec.env).filter(([name]) => isRestored(name));
  const env = Object.entries(secretNow).filter(([name]) => isCredentialNow(name));
  return {
    ...earlier.spec,
    inputs: Object.fromEntries(inputs),
    providers: { ...earlier.spec.providers, ...Object.fromEntries(providers) },
    env: Object.fromEntries([...variables, ...env]),
    // What has since been declared secret stays so.
    plainEnv: earlier.spec.plainEnv?.filter((name) => !Object.hasOwn(secretNow, name)),
  };
}

/** The settings stay text, so that their numbers keep every digit. */
function withSource(settings: string, source: string | undefined): string {
  if (!source || Object.hasOwn(JSON.parse(settings), '$source')) return settings;
  return `{"$source":${JSON.stringify(source)}${/^\{\s*\}$/.test(settings) ? '' : ','}${settings.slice(1)}`;
}

/** Whether a rollback undoes it. Credentials stay, and so does the pin of a provider that only the state still needs. */
export function isUndone({ kind, name = '', before, after }: Difference): boolean {
  if (kind === 'env') return isInputVariable(name);
  if (kind === 'version') return before !== undefined && after !== undefined;
  return !['secret', 'provider-settings', 'pins'].includes(kind);
}

export function describeKept(undo: Undo | undefined): string | undefined {
  const keeps = undo && 'keeps' in undo ? undo.keeps : [];
  return keeps.length > 0 ? `These stay as they are now: ${keeps.join(', ')}.` : undefined;
}

/** Why a rollback's plan must wait for a person, if it must. `added` has what the run plainly created. */
export function objectionToRollingBack(
  effects: Effect[],
  differences: Difference[],
  added: string[],
): string | undefined {
  const isHarmless = ({ action, address }: Effect) =>
    action === 'update' || address.startsWith('output.') || (action === 'delete' && added.includes(address));
  const risky = effects.filter((effect) => !isHarmless(effect));
  if (risky.length > 0) return `it would ${describeEffects(risky)}`;
  const takenIn = differences.find(({ kind }) => kind === 'import' || kind === 'move');
  if (takenIn) return `it would ${takenIn.kind} ${takenIn.name}`;
  const older = differences.find(
    ({ kind, name, before, after }) =>
      kind === 'version' &&
      !name?.startsWith('module ') &&
      before &&
      after &&
      after.localeCompare(before, 'en', { numeric: true }) < 0,
  );
  if (older) return `it would return to version ${older.after} of ${older.name}, which may not read today's state`;
  return differences.some(({ kind }) => kind === 'engine' || kind === 'engine-version')
    ? 'it would change the engine'
    : undefined;
}
