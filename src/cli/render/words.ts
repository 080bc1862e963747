import { firstFew } from '../../model/lists.js';
import { type OperationKind, traitsOf } from '../../model/operation-kinds.js';

const NAMES_SHOWN = 10;

/** What to call an operation. Workers are upgraded first, so a record may name a kind that this client lacks. */
export const nounOf = (kind: string): string => traitsOf(kind as OperationKind)?.noun ?? kind;

export const indent = (text: string): string => text.replace(/^(?=.)/gm, '    ');

export const countInstances = (count: number): string => `${count} instance${count === 1 ? '' : 's'}`;

/** The first few names, and how many more there are. */
export const some = (names: string[]): string => firstFew(names, NAMES_SHOWN);
