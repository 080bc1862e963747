// Builds dist/. With --quick it only transpiles, ignoring types, and bundles the workflows only if they changed.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';

const ROOT = fileURLToPath(new URL('..', import.meta.url));
const SRC = join(ROOT, 'src');
const DIST = join(ROOT, 'dist');
const BUNDLE = join(DIST, 'workflow-bundle.js');
const BIN = join(DIST, 'cli', 'main.js');

/** @param {string} folder */
function filesUnder(folder) {
  if (!existsSync(folder)) return [];
  return readdirSync(folder, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath ?? entry.path, entry.name))
    .sort();
}

/**
 * Tests may be running from dist/, so a file is replaced whole, and only if it differs.
 * @param {string} path @param {string | Uint8Array} content
 */
function publish(path, content) {
  if (existsSync(path) && readFileSync(path).equals(Buffer.from(content))) return;
  mkdirSync(dirname(path), { recursive: true });
  const draft = `${path}.${process.pid}.tmp`;
  writeFileSync(draft, content, { mode: path === BIN ? 0o755 : 0o644 });
  renameSync(draft, path);
}

function compile() {
  const manifest = createRequire(import.meta.url).resolve('typescript/package.json');
  const tsc = join(dirname(manifest), JSON.parse(readFileSync(manifest, 'utf8')).bin.tsc);
  const staging = join(ROOT, 'node_modules', '.cache', `tempeh-build-${process.pid}`);
  process.on('exit', () => rmSync(staging, { recursive: true, force: true }));
  // Its messages go to stderr, because scripts read the stdout of `npm pack`.
  const { status } = spawnSync(process.execPath, [tsc, '--outDir', staging], { cwd: ROOT, stdio: ['ignore', 2, 2] });
  if (status !== 0) process.exit(1);

  const wanted = new Set([BUNDLE]);
  for (const file of filesUnder(staging)) {
    const target = join(DIST, relative(staging, file));
    wanted.add(target);
    publish(target, readFileSync(file));
  }
  for (const file of filesUnder(DIST)) if (!wanted.has(file)) rmSync(file, { force: true });
}

async function transpile() {
  const { transform } = await import('esbuild');
  const tsconfigRaw = readFileSync(join(ROOT, 'tsconfig.json'), 'utf8');
  const sources = filesUnder(SRC).filter((file) => /(?<!\.d)\.ts$/.test(file));
  /** @param {string} file */
  const transpileOne = async (file) => {
    const name = relative(SRC, file);
    try {
      /** @type {import('esbuild').TransformOptions} */
      const options = { loader: 'ts', target: 'node20', sourcefile: `src/${name}`, tsconfigRaw };
      publish(join(DIST, name.replace(/\.ts$/, '.js')), (await transform(readFileSync(file), options)).code);
    } catch (error) {
      console.error(error instanceof Error ? error.message : error);
      process.exitCode = 1;
    }
  };
  await Promise.all(sources.map(transpileOne));
}

/**
 * A worker that is given a bundle starts in half the time, and never loads webpack.
 * @param {{ reuse: boolean }} options
 */
async function bundleWorkflows({ reuse }) {
  const inputs = [...filesUnder(join(SRC, 'workflows')), ...filesUnder(join(SRC, 'model'))];
  const hash = createHash('sha256');
  for (const file of inputs) hash.update(relative(SRC, file)).update(readFileSync(file));
  const digest = hash.digest('hex');
  const stamp = join(ROOT, 'node_modules', '.cache', 'tempeh-workflow-bundle');
  if (reuse && existsSync(BUNDLE) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = join(DIST, 'workflows', 'index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  publish(BUNDLE, code);
  publish(stamp, digest);
}

const quick = process.argv.includes('--quick');
if (quick) await transpile();
else compile();
await bundleWorkflows({ reuse: quick });
