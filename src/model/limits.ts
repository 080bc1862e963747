const MiB = 1024 * 1024;

/** Every limit that users can meet. `docs/reference.md` lists the same figures. */
export const LIMITS = {
  nameLength: 63,
  labels: 32,
  labelLength: 63,
  /** A variable, provider or manifest file, and all inputs of one spec together. */
  inputBytes: 32 * MiB,
  nestingDepth: 64,
  stateBytes: 128 * MiB,
  /** Of a state or a Pulumi export that is handed in. */
  stateDepth: 256,
  inlineStateBytes: 128 * 1024,
  moduleBytes: 256 * MiB,
  moduleFiles: 20_000,
  /** Files that a module writes in its workdir and gets back on its next run. */
  keptFileBytes: 128 * MiB,
  queuedOperations: 50,
  reasonLength: 2000,
} as const;

export function mebibytes(bytes: number): string {
  return `${Math.ceil(bytes / MiB)} MiB`;
}
