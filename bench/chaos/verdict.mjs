// Which of a trial's findings break a promise.

/** @import { Kill, Result } from './types.js' */

/** After these the run must go on to its end, once, with no help. */
const HARMLESS = ['cli', 'worker', 'temporal'];

const NEVER = {
  stuck: 'stuck',
  finishedLost: 'finished, then made twice',
  unnamed: 'duplicate not named as in doubt',
  importedDestroyed: 'imported, then destroyed',
  wrong: 'wrong at the end',
  actionsLost: 'action never ran to its end',
  actionsUnnamed: 'action repeated, and not named as in doubt',
};
const NOT_WITH_IMPORTS = { duplicates: 'duplicate in spite of imports' };
const NOT_WHEN_HARMLESS = { commands: 'needed help', extraSteps: 'did not run just once' };

/** One sentence for each promise that the trial broke. @param {Kill & { tempeh: Result }} trial */
export function brokenPromises({ part, recovery, tempeh: { landed, findings } }) {
  const forbidden = {
    ...NEVER,
    ...(recovery === 'import' && NOT_WITH_IMPORTS),
    ...((HARMLESS.includes(part) || !landed) && NOT_WHEN_HARMLESS),
  };
  return Object.entries(forbidden)
    .filter(([kind]) => findings[kind]?.length)
    .map(([kind, label]) => `${label}: ${findings[kind]?.join(', ')}`);
}
