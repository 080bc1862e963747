import { type Difference, differingKeys, isSecretValue, specDifferences } from '../differences.js';
import { describeChange, type InstanceSettings, type SettingsChange } from '../instance-settings.js';
import type { Spec } from '../spec.js';
import type { Step } from './run.js';

/** A manifest's row for one instance, as it was read. */
export type RowOf = Pick<Step, 'templates' | 'secrets' | 'settings'> & { spec: Partial<Spec> };

const setting = (name: string): Difference => ({ kind: 'setting', name });

/** What a row would alter in an instance's settings. A time to live that only starts afresh is no alteration. */
export function settingDifferences(current: InstanceSettings, change: SettingsChange = {}): Difference[] {
  const sameTtl = change.ttlMs ? Boolean(current.expiry) && current.manifest?.ttlMs === change.ttlMs : false;
  return describeAllSettings(current, sameTtl ? { ...change, ttlMs: undefined } : change).map(setting);
}

/** As `describeChange`, and with the instances that it depends on. */
export function describeAllSettings(current: InstanceSettings, change: SettingsChange): string[] {
  const { dependsOn = current.dependsOn ?? [] } = change;
  const sameNeeds = [...dependsOn].sort().join() === [...(current.dependsOn ?? [])].sort().join();
  return [...describeChange(current, change), ...(sameNeeds ? [] : [`dependsOn ${dependsOn.join(' ') || 'none'}`])];
}

/** How a row differs from the one that was reviewed. Only the values of its secrets may. */
export function rowDifferences(reviewed: RowOf, row: RowOf, current: InstanceSettings): Difference[] {
  const inputs = [...differingKeys(reviewed.templates, row.templates), ...differingKeys(reviewed.secrets, row.secrets)];
  // A secret that is not at hand is in `secrets` all the same.
  const isSecret = (name = '') => [reviewed, row].every(({ secrets = {} }) => Object.hasOwn(secrets, name));
  const inSpec = specDifferences(reviewed.spec, row.spec).filter(
    (one) => !isSecretValue(one) && !(one.kind === 'input' && (isSecret(one.name) || inputs.includes(one.name ?? ''))),
  );
  const ownSettings = ({ manifest: _, labels = {}, ...rest }: SettingsChange = {}): Record<string, unknown> => ({
    ...rest,
    // To remove a label that the instance lacks asks for nothing.
    ...Object.fromEntries(
      Object.entries(labels)
        .filter(([key, value]) => value !== null || Object.hasOwn(current.labels, key))
        .map(([key, value]) => [`label ${key}`, value]),
    ),
  });
  const settings = differingKeys(
    JSON.parse(JSON.stringify(ownSettings(reviewed.settings))),
    JSON.parse(JSON.stringify(ownSettings(row.settings))),
  );
  return [
    ...inSpec,
    ...[...new Set(inputs)].map((name): Difference => ({ kind: 'input', name })),
    ...settings.map((name) => setting(name.replace(/Ms$/, ''))),
  ];
}
