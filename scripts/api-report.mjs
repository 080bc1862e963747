// Writes docs/api-report.txt: every type that the entry points and the workflow's messages reach, and every flag.
// Usage: node scripts/api-report.mjs [--check]. Build first. With --check it only shows how the report would change.
import { spawnSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { buildProgram } from '#dist/cli/program.js';
import { ROOT } from '../bench/support.mjs';

/**
 * What a declaration file declares, takes from other files, and exports.
 * @typedef {{ own: Map<string, string>, links: Map<string, { file: string, name?: string }>, exported: Set<string>,
 *   wildcard?: string }} Module
 */

const REPORT = join(ROOT, 'docs/api-report.txt');
const DECLARATION = /^(?:export )?(?:declare )?(?:abstract )?(?:class|interface|type|const|function|enum) (\w+)/;
const LINK = /^(?:import|export) (?:type )?(?:\{([^}]*)\}|\* as (\w+)|\*) from ['"](.+)['"]/;

const types = mkdtempSync(join(tmpdir(), 'tempeh-api-'));
process.on('exit', () => rmSync(types, { recursive: true, force: true }));
const flags = ['--emitDeclarationOnly', '--stripInternal', '--removeComments', '--outDir', types];
if (spawnSync(join(ROOT, 'node_modules/.bin/tsc'), flags, { cwd: ROOT, stdio: 'inherit' }).status !== 0)
  process.exit(1);

/** @param {string} file @param {string} specifier */
const beside = (file, specifier) => join(dirname(file), specifier.replace(/\.js$/, '.d.ts'));

/**
 * The compiler starts each statement of a declaration file on a new line, and indents or closes all other lines.
 * @param {string} file
 */
function parse(file) {
  /** @type {Module} */
  const module = { own: new Map(), links: new Map(), exported: new Set() };
  for (const statement of readFileSync(file, 'utf8').split(/\n(?=[a-z])/)) {
    const declared = DECLARATION.exec(statement)?.[1];
    const [, list, namespace, from] = LINK.exec(statement) ?? [];
    const named = (list?.match(/[^,\s][^,]*/g) ?? []).map((item) =>
      item
        .replace(/^type /, '')
        .trim()
        .split(' as '),
    );
    if (declared) module.own.set(declared, `${module.own.get(declared) ?? ''}${statement.trim()}\n`);
    if (from?.startsWith('.')) {
      if (!list && !namespace) module.wildcard = from;
      if (namespace) module.links.set(namespace, { file: beside(file, from) });
      for (const [name = '', alias = name] of named) module.links.set(alias, { file: beside(file, from), name });
    }
    const names = declared ? [declared] : named.flatMap((pair) => pair.slice(-1));
    if (statement.startsWith('export ')) for (const name of names) module.exported.add(name);
  }
  return module;
}

/** @type {Map<string, Module>} */
const modules = new Map();
/** @type {Map<string, string>} */
const reached = new Map();

/** @param {string} file */
function moduleOf(file) {
  const module = modules.get(file) ?? parse(file);
  modules.set(file, module);
  return module;
}

/** @param {string} file @param {string} name @param {string} [member] @returns {void} */
function reach(file, name, member) {
  const { own, links } = moduleOf(file);
  const link = links.get(name);
  if (link) return reach(link.file, link.name ?? member ?? '');
  const text = own.get(name)?.replace(/^ +(#private|private .*|protected .*);\n/gm, '');
  if (text === undefined || reached.has(`${name} ${file}`)) return;
  reached.set(`${name} ${file}`, text.replace(/^(export )?(declare )?|import\(.+?\)\.|\bT\./gm, ''));
  for (const [, from = '', imported = ''] of text.matchAll(/import\(['"](\..+?)['"]\)\.(\w+)/g))
    reach(beside(file, from), imported);
  const code = text.replace(/'.*?'|".*?"/g, '');
  for (const [, word = '', next] of code.matchAll(/\b([A-Za-z]\w*)\b(?![?]?[:(])(?:\.(\w+))?/g))
    reach(file, word, next);
}

/** @param {string} name @param {string} file */
function describeEntry(name, file) {
  const { exported, wildcard } = moduleOf(file);
  if (wildcard)
    throw new Error(`${name} exports all of ${wildcard}. Name each export, so that none is released unseen.`);
  for (const each of exported) reach(file, each);
  return [`## Exports of ${name}`, '', ...[...exported].sort(), ''];
}

/** @param {import('commander').Command} command @param {string} path @returns {string[]} */
function describeCommand(command, path) {
  /** @param {import('commander').Option} option */
  const choices = ({ argChoices }) => (argChoices ? ` (${argChoices.join('|')})` : '');
  const options = command.options.map(
    (option) => `  ${option.flags}${choices(option)}${option.mandatory ? ' required' : ''}`,
  );
  const usage = command.registeredArguments.map((one) => (one.required ? `<${one.name()}>` : `[${one.name()}]`));
  const children = command.commands.toSorted((a, b) => (a.name() < b.name() ? -1 : 1));
  return [
    [path, ...usage].join(' '),
    ...options.sort(),
    ...children.flatMap((child) => describeCommand(child, `${path} ${child.name()}`)),
  ];
}

/** What other Temporal clients send to an instance's workflow, and get back. */
function describeMessages() {
  const names = [
    'CancelReply',
    'CancelRequest',
    'OperationRequest',
    'OperationResult',
    'Receipt',
    'SetRequest',
    'StateSignal',
  ];
  for (const name of names) reach(join(types, 'model/messages.d.ts'), name);
  reach(join(types, 'model/notices.d.ts'), 'Notice');
  return ['## Workflow messages, and the webhook', '', ...names, 'Notice', ''];
}

/** @type {{ name: string, exports: Record<string, string | { types: string }> }} */
const manifest = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
const report = [
  'Written by `node scripts/api-report.mjs`. A line that goes or changes here may break a user.',
  '',
  '## Commands',
  '',
  ...describeCommand(buildProgram(), 'tempeh'),
  '',
  ...Object.entries(manifest.exports).flatMap(([path, entry]) =>
    typeof entry === 'string' ? [] : describeEntry(join(manifest.name, path), entry.types.replace('./dist', types)),
  ),
  ...describeMessages(),
  '## Declarations',
  '',
  ...[...reached.keys()].sort().map((key) => reached.get(key)),
].join('\n');

if (!process.argv.includes('--check')) writeFileSync(REPORT, report);
else if (spawnSync('diff', ['-u', REPORT, '-'], { input: report, stdio: ['pipe', 1, 2] }).status !== 0) {
  console.error(
    'The public API has changed. If that is meant, run `node scripts/api-report.mjs` and commit the report.',
  );
  process.exit(1);
}
