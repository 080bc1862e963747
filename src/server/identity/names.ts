import { JOB_PREFIX } from '../../model/approvals.js';
import { hashOf } from '../../store/credentials.js';

// A token's name has no colon, and neither has a rule's. So no name of one kind or rule is also another's.

/** What a workflow takes as the name of whoever asks. */
const LONGEST = 200;
const DIGEST_LENGTH = 32;

export const personName = (name: string): string => fitted(`person:${name}`);
export const jobName = (rule: string, subject: string): string => fitted(`${JOB_PREFIX}${rule}:${subject}`);

/** Escapes what could hide in a terminal or pass for another name, and keeps long names apart. */
function fitted(name: string): string {
  const plain = name.replace(
    /[\p{C}\p{Zl}\p{Zp}\\]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
  if (plain.length < LONGEST) return plain;
  const head = plain.slice(0, LONGEST - DIGEST_LENGTH - 1).replace(/\p{Cs}$/u, '_');
  return `${head}~${hashOf(name).slice(0, DIGEST_LENGTH)}`;
}
