import { realpath } from 'node:fs/promises';
import { basename, dirname, isAbsolute, join, relative, resolve } from 'node:path';
import { readConfiguration } from '../modules.js';
import { type Reach, readSeen } from '../sandbox/reach.js';

// Finds the inputs that an engine takes from anywhere but its workdir, its state and its providers. It reads the
// configuration as text, so some comments count. That costs a full check, where a miss would cost a drift.

/** A comment may stand between a function's name and its arguments. */
const call = (names: string) => new RegExp(String.raw`(?<![\w.])(?:${names})\s*(?:\(|/\*|#|//)`, 'g');

const OWN_INPUTS: [RegExp, string][] = [
  [call('timestamp|plantimestamp'), 'reads the clock'],
  [call('uuid|bcrypt'), 'has a random function'],
  [call('templatestring'), 'renders a computed template'],
  [call('abspath|pathexpand'), "uses the worker's own paths"],
  [/\bpath\s*\.\s*cwd\b/g, "uses the worker's own paths"],
  [/\bterraform_remote_state\b/g, 'has a terraform_remote_state'],
];

/** A whole line of comment or description, with no expression in it. Prose often has "file (". */
const PROSE = /^[ \t]*(?:(?:#|\/\/)(?!.*(?:[$%]\{|\*\/)).*|description[ \t]*=[ \t]*"[^"\n{]*"[ \t\r]*)$/gm;

const READS_FILE = call(String.raw`file(?:exists|set|md5|sha\d+|base64(?:sha\d+)?)?|templatefile`);
/** A path with no expression in it, and then for `fileset` such a pattern. */
const LITERAL_PATH =
  /^(\w+)\(\s*(?:path\.(module|root)|"(?:\$\{path\.(module|root)\}(?=[/"]))?([^"$%\\\n]*)")\s*(?:,\s*"([^"$%\\\n]*)"\s*)?[,)]/;

/** Why a run in `cwd` may have another result although all its providers answer the same, if it may. */
export async function findOwnInput(ctx: Reach, workdir: string): Promise<string | undefined> {
  const { cwd } = ctx;
  const top = await realpath(workdir);
  const texts: { folder: string; text: string }[] = [];
  for (const [path, text] of await readConfiguration(ctx)) {
    // The engine only links to a module that is called by its absolute path.
    if (!isWithin(top, await leadsTo(resolve(cwd, path)))) return 'it calls a module outside its copy';
    texts.push({
      folder: dirname(resolve(cwd, path)),
      text: path.endsWith('.json') ? text.replace(/\\[nrt]/g, ' ') : text,
    });
  }
  const templates = new Set<string>();
  for (const { folder, text: whole } of texts) {
    const text = whole.replace(PROSE, '');
    const own = OWN_INPUTS.find(([pattern]) => text.search(pattern) !== -1);
    if (own) return `it ${own[1]}`;
    for (const { index } of text.matchAll(READS_FILE)) {
      const [, name, bare, quoted, rest = '', pattern] = LITERAL_PATH.exec(text.slice(index, index + 4096)) ?? [];
      const anchor = bare ?? quoted;
      const path = anchor ? join(anchor === 'module' ? folder : cwd, rest) : resolve(cwd, rest);
      const real = await leadsTo(path);
      // After a link, `..` leads elsewhere than it seems to. A pattern may lead through one.
      const isPlain = name && !rest.startsWith('~') && !/[^./]\/\.\./.test(rest);
      const isListable = name !== 'fileset' || (pattern !== undefined && !/\.\.|^\//.test(pattern));
      if (!isPlain || !isListable || !isWithin(top, real)) return "it may read a file outside the module's copy";
      if (name !== 'templatefile' || templates.has(real)) continue;
      templates.add(real);
      texts.push({ folder, text: (await readSeen(ctx, real)) ?? '' });
    }
  }
  return undefined;
}

/** Where a path leads through links, also if its end does not exist. */
function leadsTo(path: string): Promise<string> {
  return realpath(path).catch(async () => join(await leadsTo(dirname(path)), basename(path)));
}

function isWithin(folder: string, path: string): boolean {
  const way = relative(folder, path);
  return way !== '..' && !way.startsWith('../') && !isAbsolute(way);
}
