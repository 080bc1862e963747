/**
 * Where everything lives in the store. A change takes a new key, so a writer that was cut off
 * can overwrite nothing newer, and a key can be encrypted anew while workers run.
 */
export const keys = {
  records: 'records/',
  /** Each save takes the next revision, and the highest is the record. */
  recordsOf: (name: string) => `records/${name}/`,
  versions: (name: string) => `instances/${name}/versions/`,
  appliedPlans: (name: string) => `instances/${name}/plans/`,
  operations: (name: string) => `instances/${name}/operations/`,
  operation: (name: string, id: string) => `instances/${name}/operations/${id}/`,
  journals: (name: string) => `instances/${name}/journals/`,
  journal: (name: string, id: string) => `instances/${name}/journals/${id}/`,
  dependants: (name: string) => `instances/${name}/dependants/`,
  /** The bytes of records that were found damaged, kept when they were replaced. */
  damaged: (name: string) => `instances/${name}/damaged/`,
  schedules: 'schedules/',
  scheduleRevisions: (id: string) => `schedules/${id}/revisions/`,
  sweeps: (id: string) => `schedules/${id}/sweeps/`,
  parsedModule: (key: string) => `cache/modules/${key}`,
};

/** A numbered key under `folder`, padded so that keys sort in order. */
export function numbered(folder: string, number: number): string {
  return folder + String(number).padStart(10, '0');
}

export function lastSegment(key: string): string {
  return key.slice(key.lastIndexOf('/') + 1);
}
