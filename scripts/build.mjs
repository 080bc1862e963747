// Builds dist/. With --quick it only transpiles, ignoring types, and bundles only what has changed.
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
const CONSOLE = { source: join(SRC, 'console'), built: join(DIST, 'console') };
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

  const wanted = new Set([BUNDLE, ...filesUnder(CONSOLE.built)]);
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
  const sources = filesUnder(SRC).filter((file) => /(?<!\.d)\.ts$/.test(file) && !file.startsWith(CONSOLE.source));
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

/** @param {string[]} files */
function digestOf(files) {
  const hash = createHash('sha256');
  for (const file of files) hash.update(relative(SRC, file)).update(readFileSync(file));
  return hash.digest('hex');
}

/**
 * A worker that is given a bundle starts in half the time, and never loads webpack.
 * @param {{ reuse: boolean }} options
 */
async function bundleWorkflows({ reuse }) {
  const digest = digestOf([...filesUnder(join(SRC, 'workflows')), ...filesUnder(join(SRC, 'model'))]);
  const stamp = join(ROOT, 'node_modules', '.cache', 'tempeh-workflow-bundle');
  if (reuse && existsSync(BUNDLE) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  const { bundleWorkflowCode, DefaultLogger } = await import('@temporalio/worker');
  const workflowsPath = join(DIST, 'workflows', 'index.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  publish(BUNDLE, code);
  publish(stamp, digest);
}

/**
 * Its libraries go into the bundle, so whoever installs the package needs none of them.
 * @param {{ reuse: boolean }} options
 */
async function bundleConsole({ reuse }) {
  const digest = digestOf([
    ...filesUnder(CONSOLE.source),
    ...filesUnder(join(SRC, 'model')),
    join(ROOT, 'package.json'),
  ]);
  const stamp = join(ROOT, 'node_modules', '.cache', 'tempeh-console');
  const page = join(CONSOLE.built, 'index.html');
  if (reuse && existsSync(page) && existsSync(stamp) && readFileSync(stamp, 'utf8') === digest) return;

  const { outputFiles, metafile } = await (await import('esbuild')).build({
    absWorkingDir: ROOT,
    entryPoints: ['main.tsx', 'styles.css'].map((name) => join(CONSOLE.source, name)),
    ...{ outdir: CONSOLE.built, publicPath: '/assets', entryNames: '[name]-[hash]' },
    ...{ bundle: true, format: 'esm', minify: true, legalComments: 'none' },
    target: ['chrome123', 'firefox128', 'safari17.5'],
    loader: { '.woff2': 'file', '.svg': 'file' },
    metafile: true,
    write: false,
  });
  const names = outputFiles.map(({ path }) => relative(CONSOLE.built, path));
  const html = readFileSync(join(CONSOLE.source, 'index.html'), 'utf8').replace(
    /"\.\/(\w+)\.\w+"/g,
    (_, stem) => `"/assets/${names.find((name) => name.startsWith(`${stem}-`))}"`,
  );
  const files = new Map([
    ...outputFiles.map(({ path, contents }) => /** @type {[string, string | Uint8Array]} */ ([path, contents])),
    [join(CONSOLE.built, 'licences.txt'), licencesOf(Object.keys(metafile.inputs))],
    [page, html],
  ]);
  for (const [path, content] of files) publish(path, content);
  for (const file of filesUnder(CONSOLE.built)) if (!files.has(file)) rmSync(file, { force: true });
  publish(stamp, digest);
}

/** Those of the packages that some files come from. @param {string[]} files */
function licencesOf(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(?:@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const texts = [...folders].sort().map((folder) => {
    const { name, license } = JSON.parse(readFileSync(join(ROOT, folder, 'package.json'), 'utf8'));
    const file = readdirSync(join(ROOT, folder)).find((one) => /^licen[cs]e/i.test(one));
    return `${name} (${license})\n\n${file ? readFileSync(join(ROOT, folder, file), 'utf8') : ''}`;
  });
  return texts.join('\n\n');
}

const quick = process.argv.includes('--quick');
if (quick) await transpile();
else compile();
await Promise.all([bundleWorkflows({ reuse: quick }), bundleConsole({ reuse: quick })]);
