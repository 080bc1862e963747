// Checks that each folder of src/ imports only what the architecture allows, and that no imports form a cycle.
// Usage: node scripts/check-imports.mjs [SOURCE_FOLDER]
import { readdirSync, readFileSync } from 'node:fs';
import { isBuiltin } from 'node:module';
import { join, posix } from 'node:path';
import { fileURLToPath } from 'node:url';

/**
 * @typedef {{ folders: string[], types?: string[], lazily?: string[], temporal?: string[], sandboxed?: boolean }} Rule
 */

const CLIENT_SDK = ['client', 'common', 'envconfig', 'proto'];
const WORKER_SDK = [...CLIENT_SDK, 'activity', 'worker', 'workflow'];
const BELOW_ACTIVITIES = ['model', 'formats', 'store', 'engine', 'supervisor', 'service'];

/**
 * By folder: the `folders` and `temporal` packages that it may import, and further folders that it may import only
 * for their `types` or only `lazily`. Files at the top of src/ go by the empty name.
 */
const RULES = {
  model: { folders: [] },
  formats: { folders: ['model'] },
  store: { folders: ['model'] },
  engine: { folders: ['model', 'formats'] },
  supervisor: { folders: ['model', 'formats', 'store', 'engine'] },
  workflows: { folders: ['model'], types: ['activities'], temporal: ['workflow', 'common'], sandboxed: true },
  service: { folders: ['model', 'formats', 'store'], temporal: CLIENT_SDK },
  client: { folders: ['model', 'formats'], lazily: ['service'], temporal: ['envconfig'] },
  // for-workflows.ts is an entry point that runs in a user's worker, and uses the library through index.ts.
  activities: { folders: BELOW_ACTIVITIES, lazily: [''], temporal: [...CLIENT_SDK, 'activity'] },
  worker: { folders: [...BELOW_ACTIVITIES, 'client', 'activities'], types: ['workflows'], temporal: WORKER_SDK },
  server: { folders: ['model', 'formats', 'store', 'service', 'client'], lazily: ['worker'] },
  // It runs in a browser, and reaches the server only over HTTP.
  console: { folders: ['model'], types: ['service'] },
  cli: { folders: ['model', 'formats', 'client', ''], types: ['service'], lazily: ['worker', 'server'] },
  '': { folders: ['model', 'formats', 'client'], lazily: ['service', 'worker'] },
};

const STATIC = /^[ \t]*(?:import|export)\s+(type\s+)?(?:[\w$*\s,]*(?:\{[^}]*\})?\s*from\s*)?['"]([^'"\n]+)['"]/gm;
const CALLED = /(typeof\s+)?\b(import|require)\(\s*['"`]([^'"`\n]+)['"`]/g;

/** `import { type A }` still loads its module, so only `import type` counts as a type import. @param {string} source */
function importsOf(source) {
  const code = source.replace(/^[ \t]*(\/\/.*|\/\*[\s\S]*?\*\/)/gm, (comment) => comment.replace(/[^\n]/g, ''));
  /** @param {RegExpExecArray} match */
  const lineOf = (match) => code.slice(0, match.index).split('\n').length;
  return [
    ...[...code.matchAll(STATIC)].map((m) => ({ line: lineOf(m), target: m[2] ?? '', kind: m[1] ? 'type' : 'static' })),
    ...[...code.matchAll(CALLED)].map((m) => ({
      line: lineOf(m),
      target: m[3] ?? '',
      kind: m[1] ? 'type' : m[2] === 'import' ? 'lazy' : 'static',
    })),
  ];
}

/** @param {string} path */
function folderOf(path) {
  return path.includes('/') ? path.slice(0, path.indexOf('/')) : '';
}

/**
 * What is wrong with one import, if anything.
 * @param {string} file @param {{ target: string, kind: string }} found
 */
function faultOf(file, { target, kind }) {
  const own = folderOf(file);
  /** @type {Rule} */
  const { folders, types = [], lazily = [], temporal = [], sandboxed } = RULES[/** @type {keyof typeof RULES} */ (own)];
  if (target.startsWith('.')) {
    const folder = folderOf(posix.join(posix.dirname(file), target));
    if (folder === own || folders.includes(folder)) return undefined;
    if (types.includes(folder)) return kind === 'type' ? undefined : `may import only types from ${folder}/`;
    if (lazily.includes(folder)) return kind === 'static' ? `may load ${folder}/ only with import()` : undefined;
    return `may not import ${folder}/`;
  }
  if (target.startsWith('@temporalio/')) {
    return temporal.includes(target.split('/')[1] ?? '') ? undefined : `may not import ${target}`;
  }
  if (!sandboxed || kind === 'type') return undefined;
  return `runs in the workflow sandbox, and may not import ${isBuiltin(target) ? 'Node modules' : 'other packages'}`;
}

/**
 * One line for each import that closes a cycle. Types and `import()` count too: they tie files together as firmly.
 * @param {Map<string, { line: number, target: string }[]>} imports By file.
 */
function cyclesIn(imports) {
  /** @type {Set<string>} */
  const visited = new Set();
  /** @param {string} file @param {string[]} importers @returns {string[]} */
  function visit(file, importers) {
    if (visited.has(file)) return [];
    visited.add(file);
    const path = [...importers, file];
    return (imports.get(file) ?? []).flatMap(({ line, target }) => {
      if (!target.startsWith('.')) return [];
      const named = posix.join(posix.dirname(file), target);
      const next = imports.has(named)
        ? named
        : (['ts', 'tsx'].map((end) => named.replace(/js$/, end)).find((one) => imports.has(one)) ?? named);
      if (!path.includes(next)) return visit(next, path);
      return [`${file}:${line}: closes an import cycle: ${[...path.slice(path.indexOf(next)), next].join(' -> ')}`];
    });
  }
  return [...imports.keys()].flatMap((file) => visit(file, []));
}

const root = process.argv[2] ?? fileURLToPath(new URL('../src', import.meta.url));
const files = readdirSync(root, { recursive: true, encoding: 'utf8' }).filter((file) => /\.[cm]?[jt]sx?$/.test(file));
const imports = new Map(files.sort().map((file) => [file, importsOf(readFileSync(join(root, file), 'utf8'))]));
const faults = [...imports].flatMap(([file, all]) => {
  if (!Object.hasOwn(RULES, folderOf(file))) return [`${file}: its folder has no rule in scripts/check-imports.mjs`];
  return all.flatMap((found) => {
    const fault = faultOf(file, found);
    return fault ? [`${file}:${found.line}: ${fault} ('${found.target}')`] : [];
  });
});
faults.push(...cyclesIn(imports));

console.log(faults.length > 0 ? faults.join('\n') : 'Imports follow the rules.');
process.exitCode = faults.length > 0 ? 1 : 0;
