import { firstFew } from '../../model/lists.js';

const NAMES_SHOWN = 10;

export const indent = (text: string): string => text.replace(/^(?=.)/gm, '    ');

export const countInstances = (count: number): string => `${count} instance${count === 1 ? '' : 's'}`;

/** The first few names, and how many more there are. */
export const some = (names: string[]): string => firstFew(names, NAMES_SHOWN);
