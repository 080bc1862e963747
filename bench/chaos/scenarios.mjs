// What each scenario does to the same six objects, which stand in two chains of three.

/** @import { Planned, Scenario, Traits } from './types.js' */
const CHAINS = 2;
const LINKS = 3;

const NAMES = Array.from({ length: CHAINS * LINKS }, (_, n) => `chain${n % CHAINS}_link${Math.floor(n / CHAINS)}`);
const WRITES = { keep: 0, create: 1, update: 1, delete: 1, replace: 2 };

/** @param {string} name */
export const addressOf = (name) => `restapi_object.${name}`;
/** @param {string} name */
export const actionAddressOf = (name) => `action.local_command.${name}`;
/** The nth of a list that repeats. @template T @param {readonly T[]} list @param {number} n */
export const inTurn = (list, n) => /** @type {T} */ (list[n % list.length]);

/**
 * Every object that is there before the run has the value 1.
 * @param {Planned['fate'][]} fates @param {Traits} traits @returns {Scenario}
 */
function scenario(fates, traits = {}) {
  const objects = NAMES.map((name, n) => {
    const fate = inTurn(fates, n);
    const value = fate === 'keep' || traits.replaceBy === 'flag' ? 1 : 2;
    return { name, fate, value, dependency: NAMES[n - CHAINS], dependant: NAMES[n + CHAINS] };
  });
  const writes = objects.reduce((sum, { fate }) => sum + WRITES[fate], 0);
  return {
    ...traits,
    objects,
    existing: objects.filter(({ fate }) => fate !== 'create'),
    steps: writes + (traits.actions ? objects.length : 0),
  };
}

export const SCENARIOS = {
  create: scenario(['create']),
  update: scenario(['update']),
  'replace-trigger': scenario(['replace'], { replaceBy: 'trigger' }),
  'replace-flag': scenario(['replace'], { replaceBy: 'flag' }),
  'create-first-trigger': scenario(['replace'], { replaceBy: 'trigger', createFirst: true }),
  'create-first-flag': scenario(['replace'], { replaceBy: 'flag', createFirst: true }),
  // An import or a move alone writes nothing, and so offers no moment for a kill.
  import: scenario(['update', 'update', 'create', 'update', 'update', 'create'], { imports: true }),
  move: scenario(['keep', 'update', 'update', 'create', 'create', 'update'], { moves: true }),
  destroy: scenario(['delete'], { destroys: true }),
  actions: scenario(['create', 'update'], { actions: true, onlyEngine: 'terraform' }),
};
