import { type OperationKind, traitsOf } from '../../model/operation-kinds.js';

const NAMES_SHOWN = 10;

/** What to call an operation. Workers are upgraded first, so a record may name a kind that this client lacks. */
export const nounOf = (kind: string): string => traitsOf(kind as OperationKind)?.noun ?? kind;

export const indent = (text: string): string => text.replace(/^(?=.)/gm, '    ');

export const countInstances = (count: number): string => `${count} instance${count === 1 ? '' : 's'}`;

/** The first few names, and how many more there are. */
export function some(names: string[]): string {
  const rest = names.length - NAMES_SHOWN;
  return names.slice(0, NAMES_SHOWN).join(', ') + (rest > 0 ? ` and ${rest} more` : '');
}

/** Like `Map.groupBy`, which Node 20 lacks. */
export function groupBy<T>(items: T[], keyOf: (item: T) => string): [T, ...T[]][] {
  const groups = new Map<string, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return [...groups.values()];
}
