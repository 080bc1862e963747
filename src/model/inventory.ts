import { MASKED } from './changes.js';
import type { Commit, EngineName, Layout } from './spec.js';

/** Plain JSON with `MASKED` for each secret. A number that JavaScript would round is a string of its digits. */
export type ShownValue = null | boolean | number | string | ShownValue[] | { [key: string]: ShownValue };

/** What an instance runs. It holds no secret. */
export interface SpecSummary {
  /** Those that were given, and not the module's defaults. */
  inputs: Record<string, ShownValue>;
  layout: Layout;
  /** Of the module's files. For a copy that release 0.1.0 took, it is the id of that copy. */
  moduleDigest: string;
  /** The git commit that the files were copied at, with `-dirty` after it if they had uncommitted changes. */
  commit: string | null;
  engine: { name: EngineName; version: string | null };
  /** Pinned versions, by source, such as `hashicorp/aws`. */
  providers: Record<string, string>;
}

export const DIRTY = '-dirty';

export const textOfCommit = (commit: Commit | undefined): string | undefined =>
  commit && commit.id + (commit.dirty ? DIRTY : '');

/** Its first 12 digits, and whatever follows the id. */
export const shortCommit = (text: string): string => text.replace(/(?<=^\w{12})\w+/, '');

export function holdsMasked(value: ShownValue): boolean {
  return typeof value === 'object' && value !== null ? Object.values(value).some(holdsMasked) : value === MASKED;
}

/** A string as it is, and anything else as JSON. */
export const textOfValue = (value: ShownValue): string => (typeof value === 'string' ? value : JSON.stringify(value));

export const describeEngine = ({ name, version }: SpecSummary['engine']): string =>
  version ? `${name} ${version}` : name;
