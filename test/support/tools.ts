import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { afterAll, inject } from 'vitest';
import type { EngineName } from '../../src/model/spec.js';

const TOOLS = fileURLToPath(new URL('../../.tools', import.meta.url));
const BIN = join(TOOLS, 'env', 'bin');

function installed(path: string): string {
  if (!existsSync(path)) throw new Error(`${path} is missing. Run \`node scripts/tools.mjs\`, or \`npm test\`.`);
  return path;
}

/** One of the older versions that scripts/tools.mjs installs. */
export function olderEngine(name: EngineName, version: string): string {
  return installed(join(TOOLS, 'engines', `${name}-${version}`, 'bin', name));
}

declare module 'vitest' {
  interface ProvidedContext {
    engines?: EngineName[];
  }
}

/** The engines to test with. vitest.config.ts narrows them to one for some files, which it runs once for each. */
export const ENGINES: EngineName[] = inject('engines') ?? ['tofu', 'terraform'];

const made: string[] = [];

/** A new, empty folder that is removed when the test file ends. Its path is short, as Unix sockets need. */
export function scratch(): string {
  const dir = mkdtempSync(join(realpathSync(existsSync('/tmp') ? '/tmp' : tmpdir()), 'tp-'));
  made.push(dir);
  return dir;
}

// Registered on import, so it runs after every hook of the test file itself.
afterAll(() => {
  for (const dir of made.splice(0)) rmSync(dir, { recursive: true, force: true, maxRetries: 10 });
});

const cliConfig = installed(join(TOOLS, 'cli.tfrc'));
let home: string | undefined;

export const tools = {
  tofu: installed(join(BIN, 'tofu')),
  terraform: installed(join(BIN, 'terraform')),
  temporal: installed(join(BIN, 'temporal')),
  weed: installed(join(BIN, 'weed')),
  dockerCompose: installed(join(BIN, 'docker-compose')),
  actionlint: installed(join(BIN, 'actionlint')),
  mirror: installed(join(TOOLS, 'mirror')),
  cliConfig,
  /** A whole environment for a child process: it stays on loopback, and has none of the developer's settings. */
  get env() {
    home ??= scratch();
    return {
      PATH: [BIN, process.env.PATH ?? ''].join(delimiter),
      TF_CLI_CONFIG_FILE: cliConfig,
      CHECKPOINT_DISABLE: '1',
      AWS_EC2_METADATA_DISABLED: 'true',
      HOME: home,
      // Engines and providers are Go programs, and most end before collecting garbage would pay.
      GOGC: '400',
    };
  },
};
