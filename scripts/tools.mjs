// Installs the programs that the tests, the demo and the benchmarks run into .tools/, from conda-forge.
// That has no Chromium, which comes from Debian.
// Usage: node scripts/tools.mjs [demo|test|bench]
import { spawnSync } from 'node:child_process';
import { copyFileSync, existsSync, linkSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import { findChromium, NO_CHROMIUM } from './chromium.mjs';

const TOOLS = fileURLToPath(new URL('../.tools', import.meta.url));
const PREFIX = join(TOOLS, 'env');
const MIRROR = join(TOOLS, 'mirror');

const demo = [
  'opentofu=1.11.5',
  'temporalio-cli=1.7.0',
  'terraform-provider-local=2.9.0',
  'terraform-provider-random=3.9.0',
  'terraform-provider-time=0.14.0',
];
const test = [
  ...demo,
  'terraform=1.15.5',
  'terraform-provider-tls=4.3.0',
  'terraform-provider-null=3.3.0',
  'terraform-provider-external=2.4.0',
  'terraform-provider-restapi=3.0.0',
  'seaweedfs=4.18',
  'docker-compose',
  'actionlint',
  ...(process.platform === 'linux' ? ['bubblewrap'] : []),
  'terragrunt=1.0.6',
  'moto=5.1.22',
  'flask',
  'flask-cors',
];
const bench = [...test, 'terraform-provider-aws=6.46.0'];
/** @type {Record<string, string[]>} */
const GROUPS = { demo, test, bench };

/** An environment holds one version of a package, so each of these has its own, in .tools/engines/. */
const OLDER_ENGINES = {
  'terraform-1.5.7': 'terraform=1.5.7',
  'terraform-1.7.5': 'terraform=1.7.5',
  'terraform-1.8.5': 'terraform=1.8.5',
  'tofu-1.9.1': 'opentofu=1.9.1',
};

/** @param {string} message @returns {never} */
function fail(message) {
  console.error(message);
  process.exit(1);
}

/** @param {string} prefix @param {string} spec */
function isInstalled(prefix, spec) {
  const records = join(prefix, 'conda-meta');
  const [name, version] = spec.split('=');
  return (
    existsSync(records) &&
    readdirSync(records).some((file) => {
      const record = /^(.+)-([^-]+)-[^-]+\.json$/.exec(file);
      return record?.[1] === name && (version === undefined || record?.[2] === version);
    })
  );
}

/** @param {string} prefix @param {string[]} specs */
function install(prefix, specs) {
  if (specs.every((spec) => isInstalled(prefix, spec))) return;
  const manager = ['micromamba', 'mamba', 'conda'].find((name) => spawnSync(name, ['--version']).status === 0);
  if (!manager) {
    fail(
      'The test and demo programs come from conda-forge, and none of micromamba, mamba or conda is on PATH.\n' +
        'Install micromamba, a single file (https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html), and run this again.',
    );
  }
  console.error(`Installing into .tools/ with ${manager}: ${specs.join(' ')}`);
  const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  const args = [verb, '--yes', '--quiet', '--prefix', prefix, '--override-channels', '--channel', 'conda-forge'];
  const { status } = spawnSync(manager, [...args, ...specs], { stdio: ['ignore', 2, 2] });
  if (status !== 0) fail(`${manager} could not install them. Fix what it reports above, or delete .tools/, and retry.`);
}

/** The packages unpack under Terraform's registry only, and OpenTofu looks under its own. */
function mirrorProviders() {
  const source = join(PREFIX, 'plugins', 'registry.terraform.io');
  for (const entry of readdirSync(source, { recursive: true, withFileTypes: true })) {
    if (entry.isDirectory()) continue;
    const file = join(entry.parentPath ?? entry.path, entry.name);
    for (const registry of ['registry.terraform.io', 'registry.opentofu.org']) {
      const target = join(MIRROR, registry, relative(source, file));
      if (existsSync(target)) continue;
      mkdirSync(dirname(target), { recursive: true });
      try {
        linkSync(file, target);
      } catch {
        copyFileSync(file, target);
      }
    }
  }
}

/** With no `direct` block, the engines never ask a registry for a provider. */
function writeCliConfig() {
  const file = join(TOOLS, 'cli.tfrc');
  const text = `disable_checkpoint = true
provider_installation {
  filesystem_mirror {
    path = ${JSON.stringify(MIRROR)}
  }
}
`;
  if (!existsSync(file) || readFileSync(file, 'utf8') !== text) writeFileSync(file, text);
}

/** Only root can install it. Anyone else is told how, and only the console's tests and benchmark then fail. */
function installChromium() {
  if (findChromium()) return;
  if (process.getuid?.() === 0 && spawnSync('apt-get', ['--version']).status === 0) {
    console.error('Installing with apt-get: chromium');
    const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
    for (const args of [['update'], ['install', '--yes', '--no-install-recommends', 'chromium']])
      spawnSync('apt-get', ['-qq', '-o', 'DPkg::Lock::Timeout=300', ...args], { env, stdio: ['ignore', 'ignore', 2] });
  }
  if (!findChromium()) console.error(NO_CHROMIUM);
}

const group = process.argv[2] ?? 'test';
const specs = Object.hasOwn(GROUPS, group) && GROUPS[group];
if (!specs) fail(`There is no group "${group}". Choose ${Object.keys(GROUPS).join(', ')}.`);
mkdirSync(TOOLS, { recursive: true });
install(PREFIX, specs);
if (group === 'test')
  for (const [folder, spec] of Object.entries(OLDER_ENGINES)) install(join(TOOLS, 'engines', folder), [spec]);
if (group !== 'demo') installChromium();
mirrorProviders();
writeCliConfig();
