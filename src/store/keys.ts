import { createHmac, randomBytes } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { errnoOf, messageOf, TempehError } from '../model/errors.js';

export const HOW_TO_MAKE_A_KEY = 'Make one with `openssl rand -base64 32`';

export interface Key {
  /** 16 hex digits that name the key in every blob and reveal nothing of it. */
  id: string;
  bytes: Buffer;
}

/** A new key, in base64. */
export function generateKey(): string {
  return randomBytes(32).toString('base64');
}

/** The keys in `text`, which commas or white space separate. An error names `origin` and never quotes the text. */
export function parseKeys(text: string, origin: string): string[] {
  const keys = text.split(/[\s,]+/).filter(Boolean);
  const bad = keys.findIndex((key) => !/^[A-Za-z0-9+/_-]{43}=?$/.test(key));
  if (keys.length === 0 || bad >= 0) {
    const subject = keys.length > 1 ? `Entry ${bad + 1} of ${origin}` : `What ${origin} holds`;
    throw new TempehError(
      'key',
      `${subject} is not a key: that is 32 bytes in base64, 44 characters. Use the store's key. For a new store: ${HOW_TO_MAKE_A_KEY}.`,
    );
  }
  return keys;
}

/** The keys in a file, or undefined if there is no such file. */
export async function readKeyFile(path: string): Promise<string[] | undefined> {
  let text: string;
  try {
    text = await readFile(path, 'utf8');
  } catch (error) {
    if (errnoOf(error) === 'ENOENT') return undefined;
    throw new TempehError('key', `The key file ${path} cannot be read (${messageOf(error)}). Check its permissions.`);
  }
  return parseKeys(text, path);
}

export function keyOf(text: string): Key {
  const bytes = Buffer.from(text, 'base64');
  return { id: createHmac('sha256', bytes).update('tempeh key id').digest('hex').slice(0, 16), bytes };
}

/** The keys that a process knows. The first encrypts, and any of them opens. */
export class Keyring {
  #keys: Key[];

  constructor(keys: string[]) {
    this.#keys = keys.map(keyOf);
  }

  get first(): Key {
    const [key] = this.#keys;
    if (!key) throw new TempehError('key', 'There is no key for the store. Set TEMPEH_KEY or TEMPEH_KEY_FILE.');
    return key;
  }

  find(id: string): Key | undefined {
    return this.#keys.find((key) => key.id === id);
  }

  /** Adds keys that open. Which one encrypts stays as it is. */
  add(texts: string[]): void {
    for (const key of texts.map(keyOf)) if (!this.find(key.id)) this.#keys.push(key);
  }

  /** Makes this key the one that encrypts, if it is known. */
  prefer(id: string): void {
    this.#keys.sort((a, b) => Number(b.id === id) - Number(a.id === id));
  }

  texts(): string[] {
    return this.#keys.map((key) => key.bytes.toString('base64'));
  }
}
