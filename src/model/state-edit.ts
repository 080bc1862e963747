import { checkAddress } from './address.js';
import { invalid } from './errors.js';

export type EditAction = 'rm' | 'mv' | 'taint' | 'untaint';

/** One of the engine's commands that change a state and no resource. The addresses are the user's. */
export interface StateEditRequest {
  action: EditAction;
  /** For `mv`, the old address and the new. */
  addresses: string[];
  /** The state version whose changes were shown and agreed to. On any other, the edit is refused. */
  version?: number | undefined;
}

/** What an edit does to one instance of a resource. A secret key in an address is masked. */
export interface StateEditChange {
  action: 'forget' | 'move' | 'taint' | 'untaint';
  address: string;
  previousAddress?: string | undefined;
}

/** Keeps a command line within what every system allows. */
const MOST_ADDRESSES = 500;

const SHAPES: Record<EditAction, { least: number; most: number; takes: string }> = {
  rm: { least: 1, most: MOST_ADDRESSES, takes: `from 1 to ${MOST_ADDRESSES} addresses` },
  mv: { least: 2, most: 2, takes: 'the old address and the new' },
  taint: { least: 1, most: 1, takes: 'one address' },
  untaint: { least: 1, most: 1, takes: 'one address' },
};

/** An address that passes begins with a name, so the engine cannot take it for a flag. */
export function checkEdit(edit: StateEditRequest | undefined): StateEditRequest {
  if (!edit || !Object.hasOwn(SHAPES, edit.action)) throw invalid('An edit is one of rm, mv, taint and untaint.');
  const { action, addresses } = edit;
  const { least, most, takes } = SHAPES[action];
  const isList = Array.isArray(addresses) && addresses.every((address) => typeof address === 'string');
  if (!isList || addresses.length < least || addresses.length > most) throw invalid(`state ${action} takes ${takes}.`);
  for (const address of addresses) checkAddress(address, `In state ${action},`);
  return edit;
}
