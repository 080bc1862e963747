import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import { errnoOf, invalid } from '../../model/errors.js';
import type { EngineName } from '../../model/spec.js';
import { asking } from '../asking.js';
import { withTempeh } from '../connect.js';
import { command, many, type PlanFlags, pairs, planOf, withSpecFlags } from '../flags.js';
import { report, say } from '../terminal.js';
import { watching } from '../watch.js';
import { readGiven } from './state.js';

type AdoptFlags = PlanFlags & { json?: boolean; state?: string; pulumi?: string; pulumiResource?: string };
type TypesFlags = { json?: boolean; output?: string; moduleVersion?: string; engine?: EngineName };

export function addMigrateCommands(program: Command): void {
  withSpecFlags(command(program, 'adopt <name>', 'take over a state from plain tofu, Terraform or Pulumi'))
    .option('--state <file>', "a root module's state; - reads standard input")
    .option('--pulumi <file>', 'the output of `pulumi stack export --show-secrets`; - reads standard input')
    .option('--pulumi-resource <name>', "the name or URN of one of the stack's modules")
    .option('--label <key=value>', 'label the instance', many)
    .option('--pool <name>', 'tie the instance to a pool of workers')
    .action(adopt);
  command(program, 'export <name> <dir>', 'write a folder that plain tofu can run; it holds secrets')
    .option('--check-out', "block Tempeh's own changes until `state push` or `cancel`")
    .option('--env <name=value>', 'a value for a provider setting that is read with $env', many)
    .action(exportTo);
  command(program, 'types <module>', "write TypeScript types for a module's inputs and outputs")
    .option('-o, --output <file>', 'write them here, not to standard output')
    .option('--module-version <version>', 'the version of a registry module')
    .addOption(new Option('--engine <engine>', 'the engine that reads it').choices(['tofu', 'terraform']))
    .action(types);
}

async function adopt(name: string, flags: AdoptFlags): Promise<void> {
  const { state, pulumi, pulumiResource } = flags;
  const file = state ?? pulumi;
  if (file === undefined || (state && pulumi)) throw invalid('Give adopt either --state or --pulumi.');
  const fileName = file === '-' ? 'Standard input' : file;
  const source = state
    ? { state: await readGiven(file, 'state file') }
    : { pulumi: await readGiven(file, 'Pulumi export') };
  await watching(name, flags, async (instance, watch) => {
    const result = await instance.adopt({ ...(await planOf(flags)), ...watch, ...source, pulumiResource, fileName });
    const { resources, stateVersion, plan, notes } = result;
    const next = plan.changed
      ? `The plan above is not applied. Review it, then run \`tempeh approve ${name} ${plan.planId}\`, or mend the module and plan again.`
      : 'Its first plan is empty.';
    const counted = `${resources} resource${resources === 1 ? '' : 's'}`;
    await report(
      flags,
      { name, ...result },
      () => `\nAdopted ${name} with ${counted}, as state version ${stateVersion}. Nothing was changed.\n${next}`,
    );
    say(`\n${notes.join('\n')}`);
  });
}

function exportTo(name: string, dir: string, flags: { json?: boolean; checkOut?: boolean; env?: string[] }) {
  const run: typeof withTempeh = flags.checkOut ? (work) => asking(name, work) : withTempeh;
  return run(async (tempeh) => {
    const result = await tempeh
      .instance(name)
      .export(dir, { checkOut: flags.checkOut, env: pairs('--env', flags.env) });
    const { directory, stateFile, stateVersion, engine, checkedOut, notes } = result;
    const next = checkedOut
      ? `${name} is checked out. Check it in with \`tempeh state push ${name} ${word(stateFile)}\`, or give that up with \`tempeh cancel ${name}\`.`
      : `Tempeh still manages ${name}. Before you apply there, run \`tempeh forget ${name}\`.`;
    const use = `cd ${word(directory)} && ${engine} init && ${engine} plan`;
    await report(
      flags,
      { name, ...result },
      () => `Exported state version ${stateVersion} of ${name}. To use it: ${use}\n${next}`,
    );
    say(`\n${notes.join('\n')}`);
  });
}

/** A path as one word of a shell command. */
function word(path: string): string {
  return /^[\w./@+-]+$/.test(path) ? path : `'${path.replaceAll("'", "'\\''")}'`;
}

async function types(module: string, flags: TypesFlags): Promise<void> {
  const { output: file, moduleVersion: version, engine } = flags;
  const source = await (await import('../../index.js')).Tempeh.types(module, { version, engine, onNotice: say });
  if (file !== undefined) {
    await writeFile(file, source).catch((error) => {
      throw invalid(`${file} cannot be written (${errnoOf(error)}). Check that its folder exists.`);
    });
  }
  await report(flags, { types: source, file: file ?? null }, () => (file ? `Wrote ${file}.` : source.trimEnd()));
}
