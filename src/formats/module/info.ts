import type { Warning } from '../../model/changes.js';
import type { ModuleInfo } from '../../model/spec.js';
import type { FolderFacts } from './extract.js';

/** `ModuleInfo`, with what only the rendering of a root needs. It must be stored whole. */
export interface ModuleDetails extends ModuleInfo {
  /** The `name` or `name.alias` of the module's `provider` blocks that hold no settings. */
  emptyProviderBlocks?: string[];
  /** The source of each provider that the module or a local sub-module uses, by local name. */
  usedProviders?: Record<string, string>;
  /** The file of a sub-module's own `provider` block, for providers that nothing else uses. */
  nestedProviderBlocks?: Record<string, string>;
  /** Paths above the module's folder that it may name from the working directory. */
  outside?: string[];
  /** The first paths that `.terraformignore` kept out of the copy. */
  ignored?: string[];
  /** What may not work in the copy as it does in the module's own folder. */
  cautions?: Warning[];
}

/** `nested` holds the local modules that `top` calls, at any depth, each with its path. */
export function combineFacts(top: FolderFacts, nested: { path: string; facts: FolderFacts }[]): ModuleDetails {
  const all = [top, ...nested.map(({ facts }) => facts)];
  const used = new Map<string, string>();
  const inheriting = new Set<string>();
  for (const { info, impliedProviders } of all) {
    const declared = new Map(Object.entries(info.requiredProviders));
    for (const name of [...declared.keys(), ...impliedProviders]) {
      if (!used.has(name)) used.set(name, declared.get(name)?.source ?? `hashicorp/${name}`);
      if (!Object.hasOwn(info.providerBlocks, name)) inheriting.add(name);
    }
  }
  const nestedBlocks = nested.flatMap(({ path, facts }) =>
    Object.entries(facts.info.providerBlocks)
      .filter(([key]) => !key.includes('.') && !inheriting.has(key))
      .map(([key, file]) => [key, `${path}/${file}`]),
  );
  return {
    ...top.info,
    usesAbsolutePath: all.some(({ info }) => info.usesAbsolutePath),
    usesWorkspace: all.some(({ info }) => info.usesWorkspace),
    emptyProviderBlocks: top.emptyProviderBlocks,
    usedProviders: Object.fromEntries(used),
    nestedProviderBlocks: Object.fromEntries(nestedBlocks),
  };
}
