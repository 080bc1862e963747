import { type Caller, isScoped } from '../model/access.js';
import { TempehError, unlessDamaged } from '../model/errors.js';
import type { Run } from '../model/fleet/run.js';
import type { InstanceSettings, SettingsChange } from '../model/instance-settings.js';
import {
  ACTIONS,
  type Action,
  decide,
  type Need,
  needOfSettings,
  poolsInUse,
  settingsAfter,
} from '../model/permissions.js';
import type { InstanceRecord } from '../model/record.js';
import { unknownInstance } from '../model/rules.js';
import { each } from '../store/each.js';
import { readRecord, scanRecords } from '../store/records.js';
import { RunFolder, unknownRun } from '../store/run-folder.js';
import type { Store } from '../store/store.js';
import { forbidden } from './errors.js';

/**
 * What a route needs of its caller. That is checked before its body is, and again while it is open.
 *
 * `instance` is the one in the path, and `run` every instance of the run in the path. `instance or new` lets a name
 * pass that no instance has. A route on `visible` gives only what its caller may see, or asks the gate itself.
 */
export type Rule =
  'anyone' | 'signed in' | { action: Action; on: 'instance' | 'instance or new' | 'run' | 'visible' | 'store' };

/** What a request would do with one instance, where it runs the module's code or sets something. */
export interface Work {
  action: Action;
  settings?: SettingsChange | undefined;
  /** It may be the instance's first. */
  creates?: boolean | undefined;
  /** It only plans, and a `preview` saves nothing either. */
  only?: 'plan' | 'preview' | undefined;
  /** Instances that come into being beside it, on which it may therefore depend. */
  beside?: Set<string> | undefined;
}

/** For more than these, one listing of all records is cheaper than a listing for each. */
const FEW = 100;
const DAMAGED = 'damaged';
type Found = InstanceRecord | typeof DAMAGED | undefined;

/** Asks `decide` about one caller, with what the store says of instances. Each method throws to refuse. */
export class Gate {
  readonly #records = new Map<string, Promise<Found>>();
  #all: Promise<Map<string, Found>> | undefined;

  constructor(
    readonly store: Store,
    readonly caller: Caller,
    private readonly selectingLabels: () => Promise<Set<string>>,
  ) {}

  get seesAll(): boolean {
    return !this.caller.grants.every(isScoped);
  }

  may(need: Need): boolean {
    return decide(this.caller, need) === 'allowed';
  }

  async pass(rule: Rule, { name = '', id = '' }: { name?: string; id?: string }): Promise<void> {
    if (typeof rule === 'string') return;
    const { action, on } = rule;
    if (on === 'run') await this.run(id, action);
    else if (on === 'instance') await this.instance(name, action);
    else if (on === 'instance or new' && (await this.exists(name))) await this.#taken(name, action);
    else this.#require({ action, on: on === 'store' ? on : 'any' });
  }

  /** Whoever sees every instance may also look under a name that has none, where a first plan has failed. */
  async instance(name: string, action: Action): Promise<void> {
    const found = await this.#find(name);
    const labels = typeof found === 'object' ? found.settings.labels : {};
    this.#require({ action, on: labels }, `${action} ${name}`, name);
    // Its guards cannot be known, and repairing it may lose them.
    if (found === DAMAGED && action !== 'read')
      this.#require({ action: 'administer', on: labels }, `change ${name}, whose record is damaged`, name);
  }

  async work(name: string, { action, settings = {}, creates, only, beside }: Work): Promise<void> {
    const current = (await this.recordOf(name))?.settings;
    if (!creates) await this.instance(name, action);
    else if (await this.exists(name)) await this.#taken(name, action);
    const after = settingsAfter(current, settings);
    const pools = poolsInUse(current, after, only);
    const sides = [current ?? after, after];
    const what = current ? `${action} ${name}` : `make ${name} with these settings (see --label and --pool)`;
    for (const { labels } of sides) this.#require({ action, on: labels, pools }, what);

    const need = only !== 'preview' && needOfSettings(current, settings, await this.selectingLabels());
    for (const { labels } of sides)
      if (need) this.#require({ action: need.action, on: labels, pools }, `${need.what} (${name})`);
    for (const upstream of after.dependsOn ?? [])
      if (!current?.dependsOn?.includes(upstream) && !beside?.has(upstream)) await this.instance(upstream, 'read');
  }

  /** A run mixes what it knows of its instances, so a caller must see them all. */
  async run(id: string, action: Action): Promise<void> {
    if (this.seesAll && this.may({ action, on: {} })) return;
    const run = await new RunFolder(this.store, id).run();
    if (!(await this.mayWithRun(run, 'read'))) throw unknownRun(id);
    if (!(await this.mayWithRun(run, action))) throw this.#refusal(action, `${action} every instance of run ${id}`);
  }

  async mayWithRun({ steps, kind, by }: Run, action: Action): Promise<boolean> {
    await this.expect(steps.length);
    const known = await each(steps, async ({ name, settings }): Promise<InstanceSettings[]> => {
      const found = await this.#find(name);
      if (found === DAMAGED) return [{ labels: {} }];
      const asked = settingsAfter(undefined, settings);
      if (!found || found.life === 'unborn') return kind === 'down' || kind === 'undo' ? [] : [asked];
      // Someone else may have taken the name since, so the labels that the run gave it count too.
      return [found.settings, { labels: { ...found.settings.labels, ...asked.labels } }];
    });
    const all = known.flat();
    if (all.length === 0) return this.may({ action, on: by === this.caller.name ? 'any' : {} });
    return all.every(({ labels }) => this.may({ action, on: labels }));
  }

  async sees(name: string): Promise<boolean> {
    const found = this.seesAll ? undefined : await this.#find(name);
    return this.may({ action: 'read', on: typeof found === 'object' ? found.settings.labels : {} });
  }

  /** It checks no access. */
  async exists(name: string): Promise<boolean> {
    return (await this.#find(name)) === DAMAGED || (await this.recordOf(name)) !== undefined;
  }

  /** Nothing for an instance that does not exist yet, or whose record is damaged. It checks no access. */
  async recordOf(name: string): Promise<InstanceRecord | undefined> {
    const found = await this.#find(name);
    return typeof found === 'object' && found.life !== 'unborn' ? found : undefined;
  }

  /** Says that about this many instances will be asked after. */
  async expect(count: number): Promise<void> {
    if (count + this.#records.size <= FEW) return;
    this.#all ??= scanRecords(this.store).then(
      ({ records, damaged }) =>
        new Map([
          ...records.map((record): [string, Found] => [record.name, record]),
          ...damaged.map(({ name }): [string, Found] => [name, DAMAGED]),
        ]),
    );
    await this.#all;
  }

  /** For a request that would make the instance if there were none. */
  async #taken(name: string, action: Action): Promise<void> {
    if (await this.sees(name)) return this.instance(name, action);
    if (!this.may({ action, on: 'any' })) throw unknownInstance(name);
    throw new TempehError(
      'unknown-instance',
      `There is no instance named ${name} that you may see, and the name is taken. Choose another. ${WHOAMI}`,
    );
  }

  async #find(name: string): Promise<Found> {
    if (this.#all) return (await this.#all).get(name);
    const reading = this.#records.get(name) ?? unlessDamaged(readRecord(this.store, name), (): Found => DAMAGED);
    this.#records.set(name, reading);
    return reading;
  }

  /** With `name`, labels that no grant covers are that instance's own, and it is not to be known. */
  #require(need: Need, what = 'do this', name?: string): void {
    const verdict = decide(this.caller, need);
    const who = this.caller.name;
    if (verdict === 'allowed') return;
    if (verdict === 'role')
      throw this.#refusal(need.action, what, need.on === 'store' ? ', with no labels and no pools' : '');
    if (verdict === 'pool') {
      const { pools = [] } = need;
      const lack = pools.length > 1 ? `all of the pools ${pools.join(', ')}` : `the pool ${pools[0]}`;
      throw forbidden(`${who} may not ${what}: no grant has ${lack}. ${WHOAMI}`);
    }
    if (name !== undefined) throw unknownInstance(name);
    throw forbidden(`${who} may not ${what}: its labels would be outside every grant. ${WHOAMI}`);
  }

  #refusal(action: Action, what: string, bounds = ''): TempehError {
    return forbidden(`${this.caller.name} may not ${what}. That needs the role ${ACTIONS[action]}${bounds}. ${WHOAMI}`);
  }
}

const WHOAMI = 'See `tempeh whoami`, or ask an administrator.';
