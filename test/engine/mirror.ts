import { chmodSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { PLATFORM } from '../../src/engine/providers/package.js';
import { scratch, tools } from '../support/tools.js';
import { write } from './workdir.js';

/** A provider mirror of scripts that note each start and then become the real provider. */
export function spyingMirror() {
  const dir = scratch();
  const log = join(dir, 'starts');
  write(dir, { 'cli.tfrc': `provider_installation {\n  filesystem_mirror { path = "${dir}/mirror" }\n}\n` });
  return {
    dir: join(dir, 'mirror'),
    env: { TF_CLI_CONFIG_FILE: join(dir, 'cli.tfrc') },
    /** `before` is shell code that runs first. */
    publish(name: string, version: string, before = '') {
      const real = join(tools.mirror, 'registry.terraform.io', 'hashicorp', name);
      const folder = join(real, readdirSync(real)[0] ?? '', PLATFORM);
      const binary = join(folder, readdirSync(folder).find((file) => file.startsWith('terraform-provider-')) ?? '');
      for (const host of ['registry.terraform.io', 'registry.opentofu.org']) {
        const path = join('mirror', host, 'hashicorp', name, version, PLATFORM, `terraform-provider-${name}`);
        write(dir, { [path]: `#!/bin/sh\n# ${version}\necho $$ >> ${log}\n${before}\nexec ${binary}\n` });
        chmodSync(join(dir, path), 0o755);
      }
      return this;
    },
    /** The id of each process started so far. */
    starts: () => (existsSync(log) ? readFileSync(log, 'utf8').trim().split('\n').map(Number) : []),
  };
}
