import type { BlobId } from './spec.js';

/** One entry of an operation's log. It holds no secret, and its addresses are the user's. */
export type LogEntry =
  | { type: 'text'; text: string }
  /** `plan` is a `SavedPlan`. */
  | { type: 'plan'; plan: BlobId }
  | { type: 'progress'; address: string; action: string; phase: 'started' | 'done' | 'failed'; seconds: number };
