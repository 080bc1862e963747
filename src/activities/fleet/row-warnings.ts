import { moduleName } from '../../formats/module/source.js';
import { STILL_A_ROOT } from '../../model/adoption.js';
import type { Warning } from '../../model/changes.js';
import { unlessDamaged } from '../../model/errors.js';
import { earlierNames, type Likeness, renameWarning } from '../../model/fleet/renames.js';
import type { Run, Step } from '../../model/fleet/run.js';
import type { OperationInput } from '../../model/pinned-spec.js';
import type { InstanceRecord } from '../../model/record.js';
import type { Spec } from '../../model/spec.js';
import { readPinnedSpec } from '../../service/reading.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';

/** What an `up` has to say of its rows, and no plan shows. */
export class RowWarnings {
  #unlisted: Promise<Likeness[]> | undefined;

  constructor(
    private readonly store: Store,
    private readonly run: Pick<Run, 'kind' | 'orphans'>,
  ) {}

  async of({ name, input }: Step): Promise<Warning[]> {
    const { store, run } = this;
    if (run.kind !== 'up') return [];
    const [{ spec = {} }, record] = await Promise.all([
      store.getJsonBlob<OperationInput>(input),
      readRecord(store, name),
    ]);
    if (record?.life === 'live')
      return !spec.layout && (await this.#specOf(record))?.layout === 'root' ? [STILL_A_ROOT] : [];

    this.#unlisted ??= each(run.orphans, async (orphan) =>
      likenessOf(orphan, await this.#specOf(await unlessDamaged(readRecord(store, orphan)))),
    ).then((all) => all.flat());
    const unlisted = await this.#unlisted;
    const earlier = likenessOf(name, spec).flatMap((row) => earlierNames(row, unlisted));
    return earlier.length > 0 ? [renameWarning(name, earlier)] : [];
  }

  async #specOf(record: InstanceRecord | undefined): Promise<Spec | undefined> {
    return record?.deployment ? (await unlessDamaged(readPinnedSpec(this.store, record.deployment)))?.spec : undefined;
  }
}

function likenessOf(name: string, { module, inputs = {} }: Partial<Spec> = {}): Likeness[] {
  return module ? [{ name, module: moduleName(module.kind === 'local' ? module.path : module.source), inputs }] : [];
}
