import { invalid } from '../../model/errors.js';
import { inOrder } from '../../model/fleet/order.js';
import { parseWaves } from '../../model/fleet/waves.js';
import type { Request } from '../../service/fleet/start.js';
import type { RolloutOptions } from '../../service/fleet/types.js';
import { selectLive } from '../../service/select.js';
import type { Session } from '../../service/session.js';
import { each } from '../../store/each.js';
import { buildInput } from '../spec.js';
import { Modules } from './modules.js';

/** One change for every live instance with the labels. */
export async function rolloutRequest(session: Session, options: RolloutOptions): Promise<Request> {
  const { store } = session;
  const { labels = {}, maxFailures = 0, module, version, include } = options;
  const waves = parseWaves(options.waves ?? '1,10%,100%');
  if (!Number.isInteger(maxFailures) || maxFailures < 0) throw invalid('--max-failures must be a whole number.');
  if (Object.keys(labels).length === 0) throw invalid('A rollout needs --label KEY=VALUE, to select its instances.');
  const records = await selectLive(session, labels);

  const withoutModule = module === undefined ? {} : { version: undefined, include: undefined };
  const shared = await buildInput(store, undefined, { ...options, ...withoutModule, module: undefined });
  const modules = new Modules(store);
  const steps = await each(records, async (record) => {
    const source =
      module === undefined ? undefined : await modules.read(record, { ...options, module, version, include });
    const input = await store.putJsonBlob(source ? { ...shared, spec: { ...shared.spec, module: source } } : shared);
    return { name: record.name, input, needs: record.settings.dependsOn ?? [] };
  });
  return {
    kind: 'rollout',
    steps: inOrder(steps).ordered,
    archives: modules.archives(),
    orphans: [],
    waves,
    maxFailures,
    takeOver: options.takeOver,
  };
}
