import { parseLockFile } from '../formats/lock-file.js';
import { unpackPins } from '../formats/pins.js';
import { showInputs } from '../formats/shown-inputs.js';
import { readStateHeader } from '../formats/state/header.js';
import { allSecretsInState } from '../formats/state/view.js';
import { digestOf } from '../model/differences.js';
import { type SpecSummary, textOfCommit } from '../model/inventory.js';
import { commitIn, type PinnedSpec } from '../model/pinned-spec.js';
import { type InstanceRecord, originOf, type StateVersion } from '../model/record.js';
import { Secrets } from '../model/secrets.js';
import type { BlobId, EngineName } from '../model/spec.js';
import type { Store } from '../store/store.js';
import { versionsBack } from '../store/versions.js';
import { readEach } from './indexed.js';
import { readPinnedSpec, secretsOfUnfinished, unfinishedPlan } from './reading.js';

/** Any other version holds a state that came from outside, or that only had its addresses edited. */
const RUN_BY_ENGINE = ['apply', 'destroy', 'refresh', 'check'];

const PUBLIC_REGISTRY = /^registry\.(?:terraform\.io|opentofu\.org)\//;

type StateReader = (version: StateVersion) => Promise<Uint8Array>;

/** Tells what instances run. Use one for many, since they mostly share their pins. */
export class SpecSummaries {
  readonly #providers = new Map<BlobId, Promise<SpecSummary['providers']>>();

  constructor(private readonly store: Store) {}

  /** As `of`, by name, with the error in place of each that is damaged. */
  ofEach(records: InstanceRecord[]) {
    const basisOf = (record: InstanceRecord) => {
      const { deployment, head, lastPlan } = record;
      return [deployment, head?.version, head?.state.blob, lastPlan?.blob, lastPlan?.at, unfinishedPlan(record)?.blob];
    };
    return readEach(this.store, 'specs', records, basisOf, (record) => this.of(record));
  }

  /**
   * `null` until an apply has begun. The result follows from that revision of the record alone, and holds no secret.
   * It throws if anything that it takes to mask the inputs is damaged.
   */
  async of(record: InstanceRecord): Promise<SpecSummary | null> {
    if (!record.deployment) return null;
    const pinned = await readPinnedSpec(this.store, record.deployment);
    const { layout, engine: name, engineVersion } = pinned.spec;
    const states = new Map<BlobId, Uint8Array>();
    const stateOf = async ({ state: { blob } }: StateVersion) => {
      states.set(blob, states.get(blob) ?? (await this.store.getBlob(blob)));
      return states.get(blob) as Uint8Array;
    };
    const [providers, secrets] = await Promise.all([
      this.#providersIn(pinned.pins),
      this.#secretsOf(record, pinned, stateOf),
    ]);
    return {
      inputs: await showInputs(pinned, secrets),
      layout,
      moduleDigest: digestOf(pinned.snapshot),
      commit: textOfCommit(commitIn(pinned)) ?? null,
      engine: { name, version: engineVersion ?? (await this.#engineVersion(record, name, stateOf)) },
      providers: { ...providers },
    };
  }

  #providersIn(pins: BlobId): Promise<SpecSummary['providers']> {
    const read = async () => {
      const locked = parseLockFile(unpackPins(await this.store.getBlob(pins)).lock);
      return Object.fromEntries(locked.map(({ address, version }) => [address.replace(PUBLIC_REGISTRY, ''), version]));
    };
    const providers = this.#providers.get(pins) ?? read();
    this.#providers.set(pins, providers);
    return providers;
  }

  /** An input that is not declared sensitive may still be the value of a sensitive attribute. */
  async #secretsOf(record: InstanceRecord, pinned: PinnedSpec, stateOf: StateReader): Promise<Secrets> {
    const secrets = new Secrets(pinned.secrets);
    // A destroy empties the state, and leaves the inputs.
    for await (const version of versionsBack(this.store, record)) {
      secrets.add(allSecretsInState(await stateOf(version), pinned.sensitive));
      if (originOf(version).cause !== 'destroy') break;
    }
    secrets.add(await secretsOfUnfinished(this.store, record));
    return secrets;
  }

  /** The version that last planned the stored spec or wrote the state, whichever came later. */
  async #engineVersion(record: InstanceRecord, engine: EngineName, stateOf: StateReader): Promise<string | null> {
    const { lastPlan, deployment } = record;
    const planned = lastPlan?.deployment === deployment ? lastPlan : undefined;
    for await (const version of versionsBack(this.store, record)) {
      const { cause } = originOf(version);
      if (cause === 'adopt' || (planned && planned.at > version.at)) break;
      if (!version.stateChanged || !RUN_BY_ENGINE.includes(cause) || !version.deployment) continue;
      if (version.deployment !== deployment) {
        const { spec } = await readPinnedSpec(this.store, version.deployment);
        if (spec.engine !== engine || spec.engineVersion) break;
      }
      return readStateHeader(await stateOf(version)).engineVersion || null;
    }
    return planned?.engine.version ?? null;
  }
}
