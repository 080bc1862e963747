const MiB = 1024 * 1024;

/** `docs/api.md` lists the same figures. */
export const SERVER_LIMITS = {
  /** Of a request that needs no token. The longest is a sign-in with a CI job's own. */
  openBodyBytes: 16 * 1024,
  bodyBytes: MiB,
  /** Enough for the largest state, in base64. */
  uploadBytes: 192 * MiB,
  /** Of all requests that are open. */
  heldBytes: 1024 * MiB,
  heldBytesPerCaller: 512 * MiB,
  nesting: 32,
  /** Objects, lists and their members, which take far more memory than their text. */
  values: 4_000_000,
  openRequestsPerCaller: 256,
  steps: 20_000,
  pageItems: 10_000,
  /** To send a whole request. */
  receiveMs: 600_000,
} as const;
