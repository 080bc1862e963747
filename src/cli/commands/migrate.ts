import { writeFile } from 'node:fs/promises';
import { type Command, Option } from 'commander';
import type { AdoptManifestOptions } from '../../client/fleet/adopt-manifest.js';
import { errnoOf, invalid } from '../../model/errors.js';
import type { EngineName } from '../../model/spec.js';
import { asking } from '../asking.js';
import { withTempeh } from '../connect.js';
import { auditedCommand, command, many, type PlanFlags, pairs, planOf, wholeNumber, withSpecFlags } from '../flags.js';
import { report, say } from '../terminal.js';
import { watching } from '../watch.js';
import { readGiven } from './state.js';

interface AdoptFlags
  extends PlanFlags,
    Pick<AdoptManifestOptions, 'file' | 'states' | 'fromModule' | 'fromInstance' | 'dryRun' | 'concurrency'> {
  json?: boolean;
  reason?: string;
  state?: string;
  pulumi?: string;
  pulumiResource?: string;
  wrapped?: boolean;
}

type ExportFlags = { json?: boolean; reason?: string; checkOut?: boolean; env?: string[] };

type TypesFlags = { json?: boolean; output?: string; moduleVersion?: string; engine?: EngineName };

export function addMigrateCommands(program: Command): void {
  addAdopt(
    auditedCommand(program, 'adopt [names...]', 'take over states from plain tofu, Terraform, Terragrunt or Pulumi'),
  );
  auditedCommand(program, 'export <name> <dir>', 'write a folder that plain tofu can run; it holds secrets')
    .option('--check-out', "block Tempeh's own changes until `state push` or `cancel`")
    .option('--env <name=value>', 'a value for a provider setting that is read with $env', many)
    .action(exportTo);
  command(program, 'types <module>', "write TypeScript types for a module's inputs and outputs")
    .option('-o, --output <file>', 'write them here, not to standard output')
    .option('--module-version <version>', 'the version of a registry module')
    .addOption(new Option('--engine <engine>', 'the engine that reads it').choices(['tofu', 'terraform']))
    .action(types);
}

/** The options that `add` gives a command. */
function optionsFrom(self: Command, add: () => unknown): Option[] {
  const before = self.options.length;
  add();
  return self.options.slice(before);
}

function addAdopt(self: Command): void {
  const forOne = optionsFrom(self, () =>
    withSpecFlags(self)
      .option('--state <file>', "a root module's state; - reads standard input")
      .option('--pulumi <file>', 'the output of `pulumi stack export --show-secrets`; - reads standard input')
      .option('--pulumi-resource <name>', "the name or URN of one of the stack's modules")
      .option('--label <key=value>', 'label the instance', many)
      .option('--pool <name>', 'tie the instance to a pool of workers')
      .option('--wrapped', 'move the state into the layout of a new instance; otherwise the folder runs as the root'),
  );
  self.option('--from-module <address>', "take only this call of the module; with -f, {name} is the row's name");
  const forRows = optionsFrom(self, () =>
    self
      .option('-f, --file <file>', 'take the specs and settings from this manifest (default: tempeh.yaml)')
      .option('--states <dir>', "adopt the manifest's rows, each from DIR/NAME.tfstate")
      .option('--from-instance <name>', "adopt one of the manifest's rows from a forgotten instance, as to rename it")
      .option('--dry-run', "show the first plans of the manifest's rows, and adopt nothing")
      .option('--concurrency <n>', 'how many rows are under way at once (default: 16)', wholeNumber),
  );
  self.action((names: string[], flags: AdoptFlags) => {
    const isGiven = (option: Option) => self.getOptionValueSource(option.attributeName()) === 'cli';
    const [oneFlag, rowsFlag] = [forOne.find(isGiven), forRows.find(isGiven)];
    if (oneFlag && rowsFlag) {
      throw invalid(
        `${rowsFlag.long} is for a manifest's rows, whose specs and settings are in the manifest, and ` +
          `${oneFlag.long} is for one instance without a manifest. Leave one out.`,
      );
    }
    if (rowsFlag) return adoptRows(names, flags);
    if (names.length !== 1)
      throw invalid("Give adopt one name with --state or --pulumi, or a manifest's rows with --states.");
    return adopt(names[0] as string, flags);
  });
}

async function adopt(name: string, flags: AdoptFlags): Promise<void> {
  const { state, pulumi, pulumiResource, wrapped, fromModule } = flags;
  const file = state ?? pulumi;
  if (file === undefined || (state && pulumi)) throw invalid('Give adopt either --state or --pulumi.');
  const fileName = file === '-' ? 'Standard input' : file;
  const source = state
    ? { state: await readGiven(file, 'state file') }
    : { pulumi: await readGiven(file, 'Pulumi export') };
  await watching(name, flags, async (instance, watch) => {
    const result = await instance.adopt({
      ...(await planOf(flags)),
      ...watch,
      ...source,
      ...{ pulumiResource, fileName, wrapped, fromModule },
    });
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

function adoptRows(names: string[], flags: AdoptFlags): Promise<void> {
  const { file, states, fromModule, fromInstance, dryRun, concurrency, reason } = flags;
  return asking(undefined, async (tempeh, signal) => {
    const result = await tempeh.adopt({
      ...{ file, states, fromModule, fromInstance, dryRun, concurrency, reason, signal },
      names: names.length > 0 ? names : undefined,
      onEvent: ({ name, outcome }) => (outcome === 'skipped' ? undefined : say(`${name}: ${outcome}`)),
    });
    await report(flags, result, async () => `\n${(await import('../render/adoption.js')).renderAdoption(result)}`);
    if (!result.ok) process.exitCode = 1;
  });
}

function exportTo(name: string, dir: string, flags: ExportFlags) {
  const run: typeof withTempeh = flags.checkOut ? (work) => asking(name, work) : withTempeh;
  return run(async (tempeh) => {
    const result = await tempeh
      .instance(name)
      .export(dir, { checkOut: flags.checkOut, env: pairs('--env', flags.env), reason: flags.reason });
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
