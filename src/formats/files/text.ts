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

/**
 * A file that the engine reads itself. Its HCL parser lets a comment hold any bytes, such as Latin-1 or a lone CR, and
 * reports them anywhere else.
 */
export function decodeEngineFile(bytes: Uint8Array, file: string): string {
  if (file.endsWith('.json') || encodingOf(bytes) !== 'utf-8') return decodeText(bytes, file);
  return new TextDecoder().decode(bytes).replaceAll('\r\n', '\n');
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

/** UTF-16 starts with a BOM, or else with an ASCII character, whose other byte is zero. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xfe && second === 0xff) || first === 0) return 'utf-16be';
  return (first === 0xff && second === 0xfe) || second === 0 ? 'utf-16le' : 'utf-8';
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
