import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { errnoOf } from '../model/errors.js';
import type { EngineEvent } from '../model/events.js';

const CHUNK_BYTES = 256 * 1024;
const PROBE_BYTES = 8192;
const NEWLINE = 0x0a;

/**
 * A program's output. With a file, unlike a pipe, what it has printed can be read at once and in full.
 * It holds secrets, so it is unlinked from the start.
 */
export class OutputFile {
  readonly fd: number;
  /** Known after `close`. The engine does not notice that its output is cut short. */
  diskFull = false;
  readonly #onLine: (line: Buffer) => void;
  readonly #chunk = Buffer.allocUnsafe(CHUNK_BYTES);
  #position = 0;
  #partial: Buffer[] = [];
  #idle = true;

  constructor(dir: string, onLine: (line: Buffer) => void) {
    const path = join(dir, `stdout-${randomUUID()}`);
    this.fd = openSync(path, 'ax+', 0o600);
    unlinkSync(path);
    this.#onLine = onLine;
  }

  /** Delivers every whole line written so far. It does nothing when called from a listener, or after `close`. */
  drain(): void {
    if (!this.#idle) return;
    this.#idle = false;
    try {
      for (let data = this.#read(); data.length > 0; data = this.#read()) {
        for (let end = data.indexOf(NEWLINE); end >= 0; end = data.indexOf(NEWLINE)) {
          this.#onLine(Buffer.concat([...this.#partial.splice(0), data.subarray(0, end)]));
          data = data.subarray(end + 1);
        }
        if (data.length > 0) this.#partial.push(Buffer.from(data));
      }
    } finally {
      this.#idle = true;
    }
  }

  close(): void {
    try {
      this.drain();
      if (this.#partial.length > 0) this.#onLine(Buffer.concat(this.#partial));
    } finally {
      this.#idle = false;
      this.diskFull = !this.#hasRoom();
      closeSync(this.fd);
    }
  }

  /** Closing the file frees its space, so only now can it be seen whether there was any left. */
  #hasRoom(): boolean {
    try {
      return writeSync(this.fd, Buffer.alloc(PROBE_BYTES)) === PROBE_BYTES;
    } catch (error) {
      return !['ENOSPC', 'EDQUOT'].includes(errnoOf(error) ?? '');
    }
  }

  #read(): Buffer {
    const length = readSync(this.fd, this.#chunk, 0, CHUNK_BYTES, this.#position);
    this.#position += length;
    return this.#chunk.subarray(0, length);
  }
}

export function parseEvent(line: string): EngineEvent {
  try {
    const parsed = JSON.parse(line) as Partial<EngineEvent> | null;
    if (typeof parsed?.type === 'string') return parsed as EngineEvent;
    if (typeof parsed?.['@message'] === 'string') return { ...parsed, type: 'log' };
  } catch {
    // Crashes, and commands without -json, print plain text.
  }
  return { type: 'text', '@message': line };
}
