import { invalid } from '../model/errors.js';
import type { OperationInput } from '../model/pinned-spec.js';
import type { BlobId } from '../model/spec.js';
import { each, STATES_AT_ONCE } from '../store/each.js';
import type { Store } from '../store/store.js';
import type { Files, Upload } from './backend.js';

/** Blobs' ids, by the keys that a caller gave its files. */
export type StoredFiles = Map<string, BlobId>;

export async function storeFiles(store: Store, files: Files): Promise<StoredFiles> {
  const put = async ([key, bytes]: [string, Uint8Array]) => [key, await store.putBlob(bytes)] as const;
  return new Map(await each(Object.entries(files), put, STATES_AT_ONCE));
}

/** The input as it is stored, with blobs' ids in place of the caller's keys. Its id depends on its keys' order. */
export function withStoredFiles(input: OperationInput, files: StoredFiles): OperationInput {
  const idOf = (key: string): BlobId => {
    const id = files.get(key);
    if (!id) throw invalid('The request refers to a file that was not sent with it.');
    return id;
  };
  const optional = (key: string | undefined) => (key === undefined ? undefined : idOf(key));
  const { spec, adopted } = input;
  const module = spec?.module;
  if (input.resolved) throw invalid('A request cannot bring pins of its own.');
  return {
    ...input,
    ...(module?.kind === 'local' && {
      spec: {
        ...spec,
        module: { ...module, snapshot: { ...module.snapshot, archive: idOf(module.snapshot.archive) } },
      },
    }),
    ...(adopted && { adopted: { ...adopted, pins: optional(adopted.pins), files: optional(adopted.files) } }),
  };
}

export async function storeUpload(store: Store, { input, files }: Upload): Promise<OperationInput> {
  return withStoredFiles(input, await storeFiles(store, files));
}
