import { isDeepStrictEqual } from 'node:util';
import { invalid } from '../../model/errors.js';
import type { ArchiveEntry, EngineName } from '../../model/spec.js';
import { TOKEN } from '../files/hcl-strings.js';
import { decodeText } from '../files/text.js';
import { filesInEffect } from './config-files.js';
import { blocks } from './extract.js';
import { parseConfig } from './folder.js';

const TARGETS = ['state', 'plan'];
const PIECE = new RegExp(String.raw`${TOKEN.source}|[\w-]+`, TOKEN.flags);

/**
 * Takes `state` and `plan` out of a root's `encryption` block, since Tempeh must read both and its store encrypts them.
 * An override file cannot undo `enforced`. Keys and methods stay, because `terraform_remote_state` may need them.
 */
export async function withoutEncryption(entries: ArchiveEntry[], engine: EngineName): Promise<ArchiveEntry[]> {
  const names = filesInEffect(
    entries.map(({ path }) => path).filter((path) => !path.includes('/')),
    engine,
  );
  const edited: ArchiveEntry[] = [];
  for (const entry of entries) {
    const { path, content } = entry;
    const mentions = content && names.includes(path) && Buffer.from(content).includes('encryption');
    edited.push(mentions ? { ...entry, content: await edit(path, content) } : entry);
  }
  return edited;
}

/** The parser gives no positions, so the text is cut by its brackets, and the parser then checks the result. */
async function edit(path: string, content: Uint8Array): Promise<Uint8Array> {
  const wanted = await parseConfig(path, content);
  const settings = blocks(blocks(wanted, 'terraform'), 'encryption');
  if (!settings.some((body) => TARGETS.some((target) => target in body))) return content;
  const edited = Buffer.from(cutTargets(decodeText(content, path), path.endsWith('.json')));
  const got = await parseConfig(path, edited).catch(() => undefined);
  for (const body of settings) for (const key of [...TARGETS, '//']) delete body[key];
  for (const body of blocks(blocks(got, 'terraform'), 'encryption')) delete body['//'];
  if (isDeepStrictEqual(got, wanted)) return edited;
  throw invalid(
    `Tempeh cannot turn off the encryption block of ${path} in its copy. Remove the state and plan blocks from it: ` +
      "Tempeh's store encrypts both itself.",
  );
}

/** Lines stay where they were. In JSON, a key of `//` makes its value a comment. */
function cutTargets(text: string, json: boolean): string {
  const open: { name: string; at: number }[] = [];
  const inEncryption = () =>
    open
      .slice(json ? 1 : 0)
      .map(({ name }) => name)
      .join() === 'terraform,encryption';
  let last = { name: '', at: 0 };
  let result = text;
  const overwrite = (at: number, by: string) => {
    result = result.slice(0, at) + by + result.slice(at + by.length);
  };
  for (const { 0: piece, index } of text.matchAll(PIECE)) {
    if (piece === '{') open.push(last);
    else if (piece === '}') {
      last = open.pop() ?? last;
      const isTarget = !json && inEncryption() && TARGETS.includes(last.name);
      if (isTarget) overwrite(last.at, text.slice(last.at, index + 1).replace(/[^\n]/g, ' '));
    } else if (/^["\w]/.test(piece)) {
      last = { name: piece.replaceAll('"', ''), at: index };
      if (json && inEncryption() && TARGETS.includes(last.name)) overwrite(index, '"//"'.padEnd(piece.length));
    }
  }
  return result;
}
