// What a careful person asks for, and does after a crash. They see the status, the state and the API's list.
import { addressOf } from './scenarios.mjs';
import { recordedIn } from './state.mjs';

/** @import { Cloud, CloudObject, Kill, Recorded, Scenario, Told, World } from './types.js' */
/** @import { Instance, InstanceStatus } from '#dist/index.js' */
/** @typedef {InstanceStatus['doubts'][number]} Doubt */
/** @typedef {Pick<InstanceStatus, Seen>} Standing */
/** @typedef {'status' | 'stateVersion' | 'operation' | 'pendingPlan' | 'interruption' | 'inDoubt'} Seen */

/** @type {Standing} */
const UNKNOWN = {
  status: 'new',
  stateVersion: null,
  operation: null,
  pendingPlan: null,
  interruption: null,
  inDoubt: [],
};

/** A recovery, an approval and a repeated apply, with one to spare. */
const MOST_COMMANDS = 4;

/** @param {CloudObject} object */
const importIdOf = ({ id }) => `/objects/${id}`;
/** @param {Doubt} doubt */
const creates = ({ action }) => action === 'create' || action === 'replace';
/** A refresh settles the other doubts. @param {Doubt} doubt */
const needsDecision = (doubt) => creates(doubt) || doubt.action === 'invoke';

/**
 * There is no instance until its first operation is recorded, nor after a first plan that was cut off.
 * @param {Instance} instance @returns {Promise<Standing>}
 */
export const standingOf = (instance) =>
  instance.status().catch((error) => (error.code === 'unknown-instance' ? UNKNOWN : Promise.reject(error)));

/** An instance that has saved nothing has no state to pull. @param {Instance} instance */
export async function recordedBy(instance) {
  const { stateVersion } = await standingOf(instance);
  return recordedIn(stateVersion === null ? '' : Buffer.from(await instance.state.pull()).toString());
}

/**
 * The `--replace` and `--import` of the scenario, less those that the state shows to be done.
 * @param {Scenario} scenario @param {World} world @param {Recorded[]} recorded
 */
export function flagsFor(scenario, { initial }, recorded) {
  /** @param {CloudObject} object */
  const inState = (object) => recorded.some(({ id, sound }) => id === object.id && sound);
  const replace = scenario.replaceBy === 'flag' ? initial.filter(inState) : [];
  const imports = scenario.imports ? initial.filter((object) => !inState(object)) : [];
  return {
    replace: replace.map(({ name }) => addressOf(name)),
    imports: Object.fromEntries(imports.map((object) => [addressOf(object.name), importIdOf(object)])),
  };
}

/**
 * For each create in doubt, the newest object of its name that the state lacks.
 * @param {Doubt[]} doubts @param {World} world @param {Recorded[]} recorded
 */
function unrecorded(doubts, { live }, recorded) {
  const strays = live.filter((object) => !recorded.some(({ id }) => id === object.id));
  return doubts
    .filter(creates)
    .flatMap(({ address }) => strays.findLast(({ name }) => addressOf(name) === address) ?? []);
}

/**
 * Gives commands until the status `isDone`, and returns what was seen and done. The recovery `retry`
 * looks for nothing, which is the worst that an operator can do: whatever was in doubt and exists is made twice.
 * @param {{ instance: Instance, cloud: Cloud, recovery: Kill['recovery'], isDone(status: Standing): boolean,
 *   runAgain(): Promise<unknown>, signal: AbortSignal, onError(error: unknown): void }} situation
 */
export async function operate({ instance, cloud, recovery, isDone, runAgain, signal, onError }) {
  /** @type {Told & { approvals: string[], commands: string[] }} */
  const told = { inDoubt: [], imported: [], approvals: [], commands: [] };
  /** @type {Set<string | undefined>} */
  const seen = new Set();

  /** @param {{ doubts: Doubt[] }} interruption */
  async function recover({ doubts }) {
    const found = recovery === 'import' ? unrecorded(doubts, cloud.world(), await recordedBy(instance)) : [];
    const imports = Object.fromEntries(found.map((object) => [addressOf(object.name), importIdOf(object)]));
    const retry = found.length === 0 || doubts.filter(needsDecision).some(({ address }) => !(address in imports));
    told.imported.push(...found.map(({ id }) => id).filter((id) => !told.imported.includes(id)));
    told.commands.push('recover');
    await instance.recover({ imports, retry, signal });
  }
  /**
   * A recovery that would go beyond the approved plan is refused, and leaves its own plan pending.
   * @param {{ id: string, summary: string }} plan
   */
  async function approve({ id, summary }) {
    told.approvals.push(summary);
    told.commands.push('approve');
    await instance.approve(id, { signal });
  }
  /** @param {Standing} status */
  function next({ pendingPlan, interruption, inDoubt }) {
    // An interruption that outlasts a command has still named its doubts only once.
    if (interruption && !seen.has(interruption.at)) told.inDoubt.push(...inDoubt);
    seen.add(interruption?.at);
    if (pendingPlan) return approve(pendingPlan);
    if (interruption) return recover(interruption);
    told.commands.push('again');
    return runAgain();
  }

  let status = await standingOf(instance);
  for (let tries = 0; !isDone(status) && tries < MOST_COMMANDS && !signal.aborted; tries += 1) {
    await next(status).catch(onError);
    status = await standingOf(instance);
  }
  return {
    ...told,
    stuck: isDone(status) ? [] : [`the instance is ${status.status} at version ${status.stateVersion}`],
  };
}
