import type { Tree } from '../../formats/files/tree.js';
import type { OutputValue } from '../../formats/state/outputs.js';
import { invalid, unlessDamaged } from '../../model/errors.js';
import type { PlannedOutputValue } from '../../model/fleet/footprint.js';
import { describeLink, type Link, type Template } from '../../model/fleet/links.js';
import { LIMITS, mebibytes } from '../../model/limits.js';
import { type InstanceRecord, originOf } from '../../model/record.js';
import type { Input, InputValue, ValuePath } from '../../model/spec.js';
import { each } from '../../store/each.js';
import { readRecord } from '../../store/records.js';
import type { Store } from '../../store/store.js';
import { readEach } from '../indexed.js';
import { openVersion, readPinnedSpec, readPlan } from '../reading.js';

type Outputs = Record<string, OutputValue>;
type Planned = Map<string, PlannedOutputValue>;

/** Reads instances' outputs, each state once however many dependants ask. */
export class OutputReader {
  readonly #byState = new Map<string, Promise<Outputs>>();

  constructor(
    private readonly store: Store,
    private readonly recordOf = (name: string) => readRecord(store, name),
  ) {}

  async find({ instance, output }: Link): Promise<(OutputValue & { digest: string }) | undefined> {
    const head = (await this.recordOf(instance))?.head;
    if (!head) return undefined;
    const key = `${head.state.digest} ${head.deployment}`;
    const reading =
      this.#byState.get(key) ??
      Promise.all([openVersion(this.store, head), import('../../formats/state/outputs.js')]).then(
        ([{ state, view }, { readOutputs }]) => readOutputs(state, view),
      );
    this.#byState.set(key, reading);
    const outputs = await reading;
    const value = Object.hasOwn(outputs, output) ? outputs[output] : undefined;
    return value && { ...value, digest: this.#digestOf(value) };
  }

  /**
   * The inputs, each secret if any output in it is. They remember what they read, to tell when that has changed.
   * `planned` has, by `describeLink`, the outputs that are to count as an upstream's plan would leave them.
   */
  async fill(templates: Record<string, Template> = {}, planned?: Planned): Promise<Record<string, Input>> {
    const room = { bytes: LIMITS.inputBytes };
    const inputs: [string, Input][] = [];
    for (const [key, one] of Object.entries(templates)) inputs.push([key, await this.#fillOne(one, planned, room)]);
    return Object.fromEntries(inputs);
  }

  async #fillOne({ syntax, parts }: Template, planned: Planned | undefined, room: { bytes: number }): Promise<Input> {
    const from: NonNullable<Input['from']> = [];
    const texts: (string | undefined)[] = [];
    let secret = false;
    for (const part of parts) {
      if (typeof part === 'string') {
        texts.push(part);
        continue;
      }
      const coming = planned?.get(describeLink(part));
      const value = coming
        ? { ...coming, digest: this.#digestOf(coming) }
        : ((await this.find(part)) ?? (await this.#nullOutput(part)));
      // A short template can name a long output very many times.
      room.bytes -= value.json?.length ?? 0;
      if (room.bytes < 0)
        throw invalid(`The outputs that it reads pass the inputs' limit of ${mebibytes(LIMITS.inputBytes)}.`);
      texts.push(value.json);
      secret ||= value.sensitive;
      from.push({ ...part, digest: value.digest });
    }
    const valueWith = (unknown: string): InputValue => {
      const text = texts.map((part) => part ?? unknown).join('');
      return syntax === 'json' ? { json: text } : { yaml: text };
    };
    const unknownAt = texts.includes(undefined) ? await placesOfUnknown(valueWith) : undefined;
    return { value: valueWith('null'), ...(secret && { secret: true }), from, ...(unknownAt && { unknownAt }) };
  }

  /** Whether an output still has the value that an input was made from. One that was unknown then may have any. */
  async isAsRead(link: NonNullable<Input['from']>[number]): Promise<boolean> {
    const { json } = (await this.find(link)) ?? { json: 'null' };
    // A plan and a state may disagree on whether it is sensitive.
    const digests = [json, undefined].flatMap((one) =>
      [true, false].map((sensitive) => this.#digestOf({ json: one, sensitive })),
    );
    return digests.includes(link.digest) || (link.digest === '' && json === 'null');
  }

  #digestOf({ sensitive, json }: PlannedOutputValue): string {
    return this.store.digest(Buffer.from(`${sensitive} ${json}`));
  }

  /** A root module's state leaves out an output that is null. */
  async #nullOutput(link: Link) {
    const record = await this.recordOf(link.instance);
    const stored =
      record?.life === 'live' && record.deployment && (await readPinnedSpec(this.store, record.deployment));
    const declared = stored ? stored.snapshot.info.outputs : {};
    if (stored && Object.hasOwn(declared, link.output) && !declared[link.output]?.ephemeral) {
      // An adopted state may lack an output that is not null. Its first plan shows that, until it is rejected.
      const coming = record.pending && (await readPlan(this.store, record.pending.blob)).outputs;
      const isAdopted = record.head && originOf(record.head).cause === 'adopt';
      if (isAdopted && (stored.spec.layout === 'wrapped' || coming?.some(({ name }) => name === link.output)))
        throw invalid(`${link.instance} has no output "${link.output}" until its first plan has been applied.`);
      return { json: 'null', sensitive: false, digest: '' };
    }
    throw invalid(`${link.instance} has no output ${link.output}. See \`tempeh outputs ${link.instance}\`.`);
  }
}

async function placesOfUnknown(valueWith: (unknown: string) => InputValue): Promise<ValuePath[]> {
  const [{ inputTree }, { placesOf }] = await Promise.all([
    import('../../formats/files/values.js'),
    import('../../formats/root/unknown.js'),
  ]);
  const token = crypto.randomUUID();
  return placesOf(token, (await inputTree(valueWith(`"${token}"`), undefined, 'an input')) as Tree);
}

/**
 * By instance, the upstream outputs that have changed since it was applied.
 * `all` saves reading the upstreams' records again.
 */
export async function outOfDate(
  store: Store,
  records: InstanceRecord[],
  all?: InstanceRecord[],
): Promise<Map<string, string[]>> {
  const byName = all && new Map(all.map((record) => [record.name, record]));
  const reader = new OutputReader(store, byName && (async (name) => byName.get(name) ?? readRecord(store, name)));
  const dependants = records.filter(({ life, settings }) => life === 'live' && settings.dependsOn?.length);
  const linksIn = async ({ deployment }: InstanceRecord) => {
    const inputs = deployment ? Object.values((await readPinnedSpec(store, deployment)).spec.inputs) : [];
    return inputs.flatMap(({ from }) => from ?? []);
  };
  const linked = await readEach(store, 'links', dependants, ({ deployment }) => [deployment], linksIn);
  const changedFor = async ({ name }: InstanceRecord): Promise<string[]> => {
    const links = linked.get(name);
    const changed = new Set<string>();
    for (const link of Array.isArray(links) ? links : []) {
      if (((await reader.find(link))?.digest ?? '') !== link.digest) changed.add(describeLink(link));
    }
    return [...changed];
  };
  return new Map(
    await each(dependants, async (record) => [record.name, await unlessDamaged(changedFor(record), () => [])]),
  );
}
