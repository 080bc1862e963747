// Waiting, timing and tables. It loads nothing of Tempeh or Temporal, so any script or test may import it.
import { once } from 'node:events';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';

/** @import { AddressInfo, Server } from 'node:net' */
/** @typedef {{ title: string, header: string[], rows: string[][] }} Table */

export const ROOT = fileURLToPath(new URL('..', import.meta.url));
/** @param {string} name */
export const moduleDir = (name) => join(ROOT, 'bench/modules', name);

/** @param {unknown} error */
export const codeOf = (error) => (typeof error === 'object' && error && 'code' in error ? error.code : undefined);

/** @param {string} what @param {() => unknown} holds */
export async function until(what, holds) {
  for (const deadline = Date.now() + 180_000; !(await holds()); await sleep(100)) {
    if (Date.now() > deadline) throw new Error(`Gave up waiting until ${what}.`);
  }
}

/** Takes a free port on loopback, and returns its URL. @param {Server} server */
export async function listen(server) {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return `http://127.0.0.1:${/** @type {AddressInfo} */ (server.address()).port}`;
}

/** @param {() => Promise<unknown>} work */
export async function seconds(work) {
  const start = performance.now();
  await work();
  return (performance.now() - start) / 1000;
}

/** @param {number[]} numbers */
export const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

/** @param {number[]} values */
export function median(values) {
  const middle = values.toSorted((a, b) => a - b).slice((values.length - 1) >> 1, (values.length >> 1) + 1);
  return sum(middle) / middle.length;
}

/** @param {number} bytes */
export const kib = (bytes) => `${Math.round(bytes / 1024)} KiB`;

/** @param {string} dir */
export function bytesUnder(dir) {
  const files = readdirSync(dir, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return sum(files.map((file) => statSync(join(file.parentPath, file.name)).size));
}

/** @param {Table} table */
export function formatTable({ title, header, rows }) {
  const widths = header.map((_, index) => Math.max(...[header, ...rows].map((row) => row[index]?.length ?? 0)));
  const lines = [header, widths.map((width) => '-'.repeat(width)), ...rows].map(
    (row) => `| ${widths.map((width, index) => (row[index] ?? '').padEnd(width)).join(' | ')} |`,
  );
  return [`### ${title}`, '', ...lines, ''].join('\n');
}
