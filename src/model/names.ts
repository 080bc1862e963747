import { invalid } from './errors.js';
import { LIMITS } from './limits.js';
import type { BlobId } from './spec.js';

export const TASK_QUEUE = 'tempeh';
export const DEFAULT_POOL = 'default';

export const workflowIdOf = (instance: string): string => `tempeh/${instance}`;
/** Where chains wait for a host with capacity. */
export const poolQueue = (pool: string): string => `tempeh/pool/${pool}`;
/** Where the activities of an admitted chain run. */
export const hostQueue = (host: string): string => `tempeh/host/${host}`;

const NAME = /^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9_-])?$/;
const LABEL_KEY = /^[A-Za-z0-9][A-Za-z0-9._/-]*$/;
const LABEL_VALUE = /^[\p{L}\p{N}._/:@+-]+$/u;

/** Users' text for a message: quoted, short, and without control characters. */
export function quoted(text: unknown): string {
  const whole = String(text);
  return JSON.stringify(whole.length > 80 ? `${whole.slice(0, 77)}...` : whole);
}

export const NAME_FORM =
  `up to ${LIMITS.nameLength} letters, digits, hyphens, underscores and single dots, ` +
  'beginning with a letter or digit and not ending with a dot';

export function isName(name: unknown): name is string {
  return typeof name === 'string' && name.length <= LIMITS.nameLength && NAME.test(name) && !name.includes('..');
}

export function isBlobId(id: unknown): id is BlobId {
  return typeof id === 'string' && /^[0-9a-f]{32}$/.test(id);
}

/** Names become paths, store keys and workflow ids, so only plain ones pass. */
export function checkName(name: unknown, what = 'instance name'): string {
  if (isName(name)) return name;
  throw invalid(`${quoted(name)} is not a valid ${what}. Use ${NAME_FORM}.`);
}

export function checkLabel(key: string, value: unknown): void {
  if (key.length > LIMITS.labelLength || !LABEL_KEY.test(key)) {
    throw invalid(
      `${quoted(key)} is not a valid label key. Use up to ${LIMITS.labelLength} letters, digits and . _ / -, ` +
        'beginning with a letter or digit.',
    );
  }
  if (value !== null && (typeof value !== 'string' || value.length > LIMITS.labelLength || !LABEL_VALUE.test(value))) {
    throw invalid(
      `${quoted(value)} is not a valid value for the label ${key}. ` +
        `Use 1 to ${LIMITS.labelLength} letters, digits and . _ / : @ + -.`,
    );
  }
}

export function matchesLabels(labels: Record<string, string>, wanted: Record<string, string>): boolean {
  return Object.entries(wanted).every(([key, value]) => labels[key] === value);
}

/** Whether labels match one of a scope's sets. Without a scope, any do. */
export function isInScope(labels: Record<string, string>, scope: Record<string, string>[] | undefined): boolean {
  return scope?.some((wanted) => matchesLabels(labels, wanted)) ?? true;
}

/** A name as a folder name that stays distinct on a disk that ignores case. */
export function folderName(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `+${letter.toLowerCase()}`);
}

/** The inverse of `folderName`. */
export function nameOfFolder(folder: string): string {
  return folder.replace(/\+([a-z])/g, (_, letter: string) => letter.toUpperCase());
}
