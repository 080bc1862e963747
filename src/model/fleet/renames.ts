import type { Warning } from '../changes.js';
import { isCredential } from '../differences.js';
import { firstFew } from '../lists.js';
import type { Input } from '../spec.js';

/** A row or an instance, as far as it tells one tenant from another. */
export interface Likeness {
  name: string;
  /** The module's name, which outlasts a new version. */
  module: string;
  inputs: Record<string, Input>;
}

/** Of three inputs, one may differ. */
const MOST_UNLIKE = 1 / 3;

/** The unlisted instances that a new row may be another name for, the most alike first. */
export function earlierNames(row: Likeness, unlisted: Likeness[]): string[] {
  return unlisted
    .filter(({ module }) => module === row.module)
    .map((old) => ({ name: old.name, share: shareUnlike(old, row) }))
    .filter(({ share }) => share <= MOST_UNLIKE)
    .sort((a, b) => a.share - b.share)
    .map(({ name }) => name);
}

/** A value that differs only as the names do counts as the same. Secrets are left out, so as to confirm no guess. */
function shareUnlike(old: Likeness, row: Likeness): number {
  const keys = [...new Set([...Object.keys(old.inputs), ...Object.keys(row.inputs)])].filter((key) =>
    [old, row].every(({ inputs }) => !isCredential(inputs[key]) && !inputs[key]?.from),
  );
  const textOf = ({ inputs }: Likeness, key: string): string | undefined => Object.values(inputs[key]?.value ?? {})[0];
  const unlike = keys.filter((key) => {
    const [before, after] = [textOf(old, key), textOf(row, key)];
    return before !== after && before?.replaceAll(old.name, row.name) !== after;
  });
  return unlike.length / Math.max(keys.length, 1);
}

export function renameWarning(name: string, earlier: string[]): Warning {
  const [old] = earlier;
  return {
    summary: `${name} looks like ${firstFew(earlier, 3)} under a new name, and would be created as a second instance`,
    detail:
      `${old} is live, is no longer in the manifest, and has the same or a very like spec. To rename it, do not apply ` +
      `this. Run \`tempeh forget ${old}\`, then \`tempeh adopt ${name} --from-instance ${old}\`, and then \`tempeh up\`.`,
  };
}
