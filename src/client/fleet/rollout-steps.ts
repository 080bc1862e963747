import { each } from '../../model/each.js';
import { invalid } from '../../model/errors.js';
import { inOrder } from '../../model/fleet/order.js';
import { paceOf } from '../../model/fleet/pace.js';
import type { Backend, RunRequest } from '../../service/backend.js';
import { ModuleCopies } from '../modules.js';
import { readInput } from '../spec.js';
import type { RolloutOptions } from './types.js';

/** One change for every live instance with the labels. */
export async function rolloutRequest(backend: Backend, options: RolloutOptions): Promise<RunRequest> {
  const { labels = {}, module, takeOver } = options;
  const pace = paceOf(options, { waves: '1,10%,100%' });
  if (Object.keys(labels).length === 0) throw invalid('A rollout needs --label KEY=VALUE, to select its instances.');
  const selected = await backend.outlineLive(labels);

  const copies = new ModuleCopies(backend);
  const withoutModule = module === undefined ? {} : { version: undefined, include: undefined };
  const shared = await readInput(copies, { ...options, ...withoutModule, module: undefined });
  const steps = await each(selected, async (stored) => {
    const source = module === undefined ? undefined : await copies.read({ ...options, module }, stored);
    const input = source ? { ...shared, spec: { ...shared.spec, module: source } } : shared;
    return { name: stored.name, input, needs: stored.settings.dependsOn ?? [] };
  });
  return {
    kind: 'rollout',
    steps: inOrder(steps).ordered,
    files: copies.files,
    orphans: [],
    ...pace,
    takeOver,
  };
}
