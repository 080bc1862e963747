import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import type { View } from '../../../src/formats/plan/view.js';
import type { EngineEvent } from '../../../src/model/events.js';
import { Secrets } from '../../../src/model/secrets.js';
import type { EngineName } from '../../../src/model/spec.js';
import { scratch, tools } from '../../support/tools.js';

export const MODULE_DIR = '_/module';

const WRAPPER = {
  module: { app: { source: `./${MODULE_DIR}` } },
  output: {
    tempeh_outputs: { value: '${module.app}', sensitive: true },
    tempeh_sensitive: { value: '${{for k, v in module.app : k => issensitive(jsonencode(v))}}' },
  },
};

/** A module in a folder of its own, run by a real engine with local state. */
export class Sandbox {
  readonly dir = scratch();

  constructor(
    readonly engine: EngineName,
    readonly layout: 'wrapped' | 'root' = 'wrapped',
  ) {
    if (layout === 'wrapped') this.write('tempeh.tf.json', JSON.stringify(WRAPPER));
  }

  view(...secrets: string[]): View {
    return { ...(this.layout === 'wrapped' ? { call: 'app' } : {}), secrets: new Secrets(secrets) };
  }

  write(path: string, content: string): this {
    mkdirSync(dirname(join(this.dir, path)), { recursive: true });
    writeFileSync(join(this.dir, path), content);
    return this;
  }

  module(source: string): this {
    return this.write(this.layout === 'wrapped' ? `${MODULE_DIR}/main.tf` : 'main.tf', source);
  }

  async init(): Promise<this> {
    await this.run('init');
    return this;
  }

  async run(...args: string[]): Promise<string> {
    return (await execa(tools[this.engine], args, this.#options())).stdout;
  }

  /** Runs a command that may fail. */
  async events(command: string, ...args: string[]): Promise<EngineEvent[]> {
    const { stdout } = await execa(tools[this.engine], [command, '-json', ...args], {
      ...this.#options(),
      reject: false,
    });
    return stdout.split('\n').map((line) => JSON.parse(line));
  }

  async apply(...args: string[]): Promise<Uint8Array> {
    await this.run('apply', '-auto-approve', ...args);
    return this.state();
  }

  async planFile(...args: string[]): Promise<Uint8Array> {
    await this.run('plan', '-out=saved', ...args);
    return readFileSync(join(this.dir, 'saved'));
  }

  /** Saves a plan as `saved`, and gives its JSON. */
  async plan(...args: string[]): Promise<Uint8Array> {
    await this.planFile(...args);
    return Buffer.from(await this.run('show', '-json', 'saved'));
  }

  state(): Uint8Array {
    return readFileSync(join(this.dir, 'terraform.tfstate'));
  }

  #options() {
    return { cwd: this.dir, env: tools.env, extendEnv: false, stdin: 'ignore' } as const;
  }
}
