import { randomUUID } from 'node:crypto';
import { createInterface } from 'node:readline/promises';
import { TempehError } from '../model/errors.js';
import { printable } from '../model/printable.js';

const CODES = { bold: 1, dim: 2, red: 31, green: 32, yellow: 33, cyan: 36 };
export type Colour = keyof typeof CODES;

/** Stands for the start of a colour code until the text leaves, so that no user's text can pass for one. */
const CONTROL = randomUUID();

export function paint(colour: Colour, text: string, stream: NodeJS.WriteStream = process.stdout): string {
  const wanted = stream.isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return wanted ? `${CONTROL}${CODES[colour]}m${text}${CONTROL}0m` : text;
}

/** All output goes through this. A module's text could otherwise move the cursor and hide a line of a plan. */
export function forTerminal(text: string): string {
  return printable(text).replaceAll(CONTROL, '\x1b[');
}

/** A result, on standard output. */
export function print(text: string): void {
  process.stdout.write(`${forTerminal(text)}\n`);
}

/** Progress or a message, on standard error. */
export function say(text: string): void {
  process.stderr.write(`${forTerminal(text)}\n`);
}

export async function printJson(value: unknown): Promise<void> {
  print((await import('../formats/exact-json.js')).formatJson(value, 2));
}

/** Prints a command's result as JSON or as text. */
export async function report(
  flags: { json?: boolean },
  value: unknown,
  text: () => string | Promise<string>,
): Promise<void> {
  if (flags.json) await printJson(value);
  else print(await text());
}

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

export function needsConsent(what: string): TempehError {
  return new TempehError(
    'refused',
    `${what} needs consent, and there is no terminal to ask on. Nothing was changed. Add --yes.`,
  );
}

/** It rejects if `signal` aborts first. */
export async function ask(question: string, signal?: AbortSignal): Promise<boolean> {
  // Without terminal handling of its own, so that Ctrl-C stays a signal.
  const reader = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  const closed = new Promise<string>((resolve) => reader.once('close', () => resolve('')));
  try {
    return /^y(es)?$/i.test(
      (await Promise.race([reader.question(`\n${question} Type yes to go on: `, { signal }), closed])).trim(),
    );
  } finally {
    reader.close();
  }
}

/** Writes to a pipe are asynchronous, and an exit would cut them off. */
export async function flushed(): Promise<void> {
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
  );
}

export function table(rows: string[][]): string {
  const widths = rows.reduce<number[]>(
    (most, row) => row.map((cell, index) => Math.max(cell.length, most[index] ?? 0)),
    [],
  );
  return rows
    .map((row) =>
      row
        .map((cell, index) => cell.padEnd(widths[index] ?? 0))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}
