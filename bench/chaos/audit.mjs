// Compares the world with the final state, with the scenario, and with what the operator was told.
import { actionAddressOf, addressOf } from './scenarios.mjs';

/** @import { CloudObject, Findings, Planned, Recorded, Scenario, Told, World, Write } from './types.js' */
/** @typedef {(object: Planned, world: World, recorded: Recorded[], told: Told) => Findings} Audit */

/** @param {{ id: string }[]} objects @param {string} id */
const hasId = (objects, id) => objects.some((object) => object.id === id);
/** @param {string[]} list @param {string} wanted */
const times = (list, wanted) => list.filter((one) => one === wanted).length;
/** @param {CloudObject | Write} object */
const describe = ({ name, id }) => `${name} (${id})`;

/**
 * An engine starts a dependant only after the save, so the order of arrival shows what had been finished.
 * @param {Write} create @param {Planned} object @param {Write[]} writes
 */
function wasFinished(create, { name, dependant }, writes) {
  const later = writes.slice(writes.indexOf(create) + 1).filter(({ method }) => method !== 'DELETE');
  const next = later.find((write) => write.name === dependant || (write.name === name && write.method === 'POST'));
  return next !== undefined && next.name === dependant;
}

/**
 * Creates that the final state does not hold, whether their objects are still there or were deleted again.
 * @type {Audit}
 */
function auditCreates(object, { writes }, recorded, { inDoubt }) {
  const address = addressOf(object.name);
  const surplus = writes.filter(
    (write) => write.method === 'POST' && write.name === object.name && !hasId(recorded, write.id),
  );
  return {
    duplicates: surplus.map(describe),
    finishedLost: surplus.filter((create) => wasFinished(create, object, writes)).map(describe),
    // Each naming answers for one create.
    unnamed: surplus.slice(times(inDoubt, address)).map(describe),
  };
}

/** An approval is no excuse: the operator imported the object in order to keep it. @type {Audit} */
function auditImports({ name }, { writes }, _recorded, { imported }) {
  const deleted = writes.filter(
    (write) => write.method === 'DELETE' && write.name === name && imported.includes(write.id),
  );
  return { importedDestroyed: deleted.map(describe) };
}

/**
 * How the object differs from what the module asks for, if it does.
 * @param {Planned} object @param {World} world @param {Recorded[]} recorded
 */
function disagreement({ name, fate, value }, { initial, live }, recorded) {
  const old = initial.find((object) => object.name === name);
  const entries = recorded.filter(({ label }) => label === name);
  const goes = fate === 'delete' || fate === 'replace';
  if (goes && old && hasId(live, old.id)) return `the old ${describe(old)} still exists`;
  if (fate === 'delete') return entries.length > 0 ? `${name} is still in the state` : undefined;
  const [entry] = entries;
  if (!entry || entries.length > 1) return `the state has ${entries.length} objects at ${name}`;

  const real = live.find((object) => object.id === entry.id && object.name === name);
  if (!real) return `the state has ${entry.id} at ${name}, and the world does not`;
  if (!entry.sound) return `${describe(real)} is tainted or deposed`;
  if (old && !goes && real.id !== old.id) return `${describe(old)} did not keep its id`;
  if (real.value !== value) return `${describe(real)} has the value ${real.value} in the world`;
  if (entry.value !== value) return `${describe(real)} has the value ${entry.value} in the state`;
  return undefined;
}

/** @type {Audit} */
function auditAction({ name }, { actionEvents }, _recorded, { inDoubt }) {
  const address = actionAddressOf(name);
  const repeats = Array(Math.max(times(actionEvents, `began ${name}`) - 1, 0)).fill(address);
  return {
    actionsLost: actionEvents.includes(`ended ${name}`) ? [] : [address],
    actionsRepeated: repeats,
    actionsUnnamed: repeats.slice(times(inDoubt, address)),
  };
}

/**
 * Returns lists of findings by kind, leaving out the empty ones.
 * @param {Scenario} scenario @param {World} world @param {Recorded[]} recorded @param {Told} told
 */
export function audit(scenario, world, recorded, told) {
  const strangers = recorded.filter(({ label }) => !scenario.objects.some(({ name }) => name === label));
  const parts = scenario.objects.flatMap((object) => [
    auditCreates(object, world, recorded, told),
    auditImports(object, world, recorded, told),
    { wrong: [disagreement(object, world, recorded) ?? []].flat() },
    scenario.actions ? auditAction(object, world, recorded, told) : {},
  ]);
  parts.push({ wrong: strangers.map(({ label }) => `the state still has ${label}`) });

  /** @type {Findings} */
  const findings = {};
  for (const [kind, found] of parts.flatMap((part) => Object.entries(part))) {
    if (found.length > 0) findings[kind] = [...(findings[kind] ?? []), ...found];
  }
  return findings;
}
