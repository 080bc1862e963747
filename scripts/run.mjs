// Does all the set-up that a task needs on a bare clone, then runs it.
// Usage: node scripts/run.mjs test|test:full|demo|bench|chaos|soak [arguments for the task]
import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { constants } from 'node:os';
import { fileURLToPath } from 'node:url';

/** @type {Record<string, { tools: string, command: string[] }>} */
const TASKS = {
  test: { tools: 'test', command: ['node_modules/vitest/vitest.mjs', 'run', '--mode', 'quick'] },
  'test:full': { tools: 'test', command: ['node_modules/vitest/vitest.mjs', 'run', '--mode', 'full'] },
  demo: { tools: 'demo', command: ['examples/demo/main.mjs'] },
  bench: { tools: 'bench', command: ['bench/run.mjs'] },
  chaos: { tools: 'test', command: ['bench/chaos.mjs'] },
  soak: { tools: 'test', command: ['bench/soak.mjs'] },
};

/** @param {string} program @param {string[]} args */
function step(program, ...args) {
  const { status, error } = spawnSync(program, args, { stdio: ['ignore', 2, 2] });
  if (error) console.error(`Could not run ${program}: ${error.message}`);
  if (status !== 0) process.exit(status ?? 1);
}

/** Compares what npm recorded at its last install with the lock file. Times would mislead after a checkout. */
function dependenciesAreCurrent() {
  const record = 'node_modules/.package-lock.json';
  if (!existsSync(record)) return false;
  /** @param {string} file @returns {Record<string, { version?: string, optional?: boolean }>} */
  const packagesOf = (file) => JSON.parse(readFileSync(file, 'utf8')).packages;
  const installed = packagesOf(record);
  return Object.entries(packagesOf('package-lock.json')).every(
    ([path, { version, optional }]) =>
      path === '' || (installed[path] ? installed[path].version === version : optional),
  );
}

const [name = '', ...args] = process.argv.slice(2);
const chosen = Object.hasOwn(TASKS, name) && TASKS[name];
if (!chosen) {
  console.error(`Name a task: ${Object.keys(TASKS).join(', ')}.`);
  process.exit(1);
}
process.chdir(fileURLToPath(new URL('..', import.meta.url)));

// No dependency needs its install script, and this package's own would build a second time.
if (!dependenciesAreCurrent()) step('npm', 'ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
step(process.execPath, 'scripts/tools.mjs', chosen.tools);
step(process.execPath, 'scripts/build.mjs');

const task = spawn(process.execPath, [...chosen.command, ...args], { stdio: 'inherit' });
// The terminal sends Ctrl-C to the task too. Staying lets it clean up before the prompt returns.
process.on('SIGINT', () => {});
process.on('SIGTERM', () => task.kill('SIGTERM'));
task.on('exit', (code, signal) => process.exit(code ?? 128 + (signal ? constants.signals[signal] : 0)));
