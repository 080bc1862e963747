import { createReadStream } from 'node:fs';
import { errnoOf, invalid, TempehError } from '../../model/errors.js';
import { mebibytes } from '../../model/limits.js';

/** Text as editors and shells save it: UTF-8 or UTF-16, with or without a BOM. Lines come back ending in LF. */
export function decodeText(bytes: Uint8Array, file: string): string {
  const encoding = encodingOf(bytes);
  let text: string;
  try {
    text = new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    const lenient = new TextDecoder(encoding).decode(bytes);
    throw notText(file, lineAt(lenient, lenient.indexOf('\uFFFD')));
  }
  if (text.includes('\0')) throw notText(file, lineAt(text, text.indexOf('\0')));
  return text.replace(/^\uFEFF+/, '').replace(/\r\r\n|\r\n?/g, '\n');
}

interface ReadOptions {
  limit: number;
  /** Names the file in errors, such as `variable file`. */
  what: string;
}

export async function readText(path: string, options: ReadOptions): Promise<string> {
  return decodeText(await readBytes(path, options), path);
}

/** Reads a file or a pipe, and stops at `limit` bytes. */
export async function readBytes(path: string, { limit, what }: ReadOptions): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  try {
    // Node gives its children sockets for pipes, and a socket cannot be opened by name.
    const stream = ['/dev/stdin', '/dev/fd/0'].includes(path)
      ? process.stdin
      : createReadStream(path, { highWaterMark: 1 << 20 });
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (size > limit) {
        throw invalid(`The ${what} ${path} is larger than the limit of ${mebibytes(limit)}. Give a smaller one.`);
      }
      chunks.push(chunk);
    }
  } catch (error) {
    throw error instanceof TempehError ? error : unreadable(error, path, what);
  }
  return Buffer.concat(chunks);
}

export function lineAt(text: string, offset: number): number {
  let line = 1;
  for (let at = text.indexOf('\n'); at !== -1 && at < offset; at = text.indexOf('\n', at + 1)) line++;
  return line;
}

/** Makes the error for a fault at some line of one text. */
export type Fault = (line: number, problem: string) => TempehError;

export function faultIn(file: string): Fault {
  return (line, problem) => invalid(`${file}, line ${line}: ${problem}`);
}

function encodingOf(bytes: Uint8Array): string {
  if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf-16le';
  if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf-16be';
  // In UTF-16 each ASCII character has a zero byte, always on the same side.
  const start = bytes.subarray(0, 4096);
  const zeros = (side: number) => start.filter((byte, index) => byte === 0 && index % 2 === side).length;
  const [even, odd] = [zeros(0), zeros(1)];
  if (bytes.length % 2 === 1 || (even + odd) * 16 <= start.length) return 'utf-8';
  return odd > even ? 'utf-16le' : 'utf-16be';
}

function notText(file: string, line: number): TempehError {
  return faultIn(file)(line, 'this is not UTF-8 or UTF-16 text. Save the file as UTF-8.');
}

function unreadable(error: unknown, path: string, what: string): TempehError {
  const code = errnoOf(error);
  if (code === 'ENOENT' || code === 'ENOTDIR') return invalid(`The ${what} ${path} does not exist. Check the path.`);
  if (code === 'EISDIR') return invalid(`The ${what} ${path} is a folder. Give the path of a file.`);
  return invalid(`The ${what} ${path} cannot be read (${code ?? 'unknown error'}). Check its path and permissions.`);
}
