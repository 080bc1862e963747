import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync } from 'node:fs';
import { join } from 'node:path';
import type { EngineEvent } from '../model/events.js';

const CHUNK_BYTES = 256 * 1024;
const NEWLINE = 0x0a;

/**
 * The engine's stdout. With a file, unlike a pipe, what the engine has printed can be read at once and in full.
 * It holds secrets, so it is unlinked from the start.
 */
export class OutputFile {
  readonly fd: number;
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
      closeSync(this.fd);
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
