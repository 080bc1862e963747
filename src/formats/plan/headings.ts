import type { Change } from '../../model/changes.js';

const REASONS = new Map([
  ['replace_by_triggers', 'because of a change named in its replace_triggered_by'],
  ['delete_because_no_resource_config', 'because it is no longer in the configuration'],
  ['delete_because_no_module', 'because its module is no longer in the configuration'],
  ['delete_because_wrong_repetition', 'because its key does not fit how the resource now uses count or for_each'],
  ['delete_because_count_index', 'because its index is out of range for count'],
  ['delete_because_each_key', 'because its key is no longer in for_each'],
  ['delete_because_enabled_false', 'because enabled is false'],
  ['delete_because_no_move_target', 'because it was moved to an address that is not in the configuration'],
  ['read_because_config_unknown', 'because its configuration has values that are not yet known'],
  ['read_because_dependency_pending', 'because it depends on a resource or module with changes pending'],
  ['read_because_check_nested', 'because a check block reads it again'],
]);
/** Reasons that the heading itself gives. */
const IN_HEADING = new Set(['replace_because_tainted', 'replace_by_request', 'replace_because_cannot_update']);

/** The comment above a change: what happens to the object, and why. `actions` are the engine's. */
export function headingOf(change: Change, actions: string[]): string[] {
  const { address, action, deposed, previousAddress } = change;
  const subject = deposed ? `${address} (deposed object ${deposed})` : address;
  return [
    action === 'move' ? `${previousAddress} has moved to ${subject}` : `${subject} ${predicateOf(change)}`,
    ...notesOn(change, actions).map((note) => `(${note})`),
  ].map((line) => `  # ${line}`);
}

/** The same in one phrase, for where the address is shown already. It lacks the order of a replacement's halves. */
export function explainChange(change: Change): string {
  const predicate = change.action === 'move' ? `has moved from ${change.previousAddress}` : predicateOf(change);
  return [predicate, ...notesOn(change, [])].join(', ');
}

function notesOn(
  { action, reason, deposed, previousAddress, importing, forgetsOld }: Change,
  actions: string[],
): string[] {
  return [
    reason && !IN_HEADING.has(reason) && (REASONS.get(reason) ?? reason.replaceAll('_', ' ')),
    deposed && 'left over from a replacement that did not finish',
    action === 'replace' && actions[0] === 'create' && !actions.includes('forget') && 'the new object is created first',
    forgetsOld && 'the old object is forgotten, not destroyed',
    previousAddress && action !== 'move' && `moved from ${previousAddress}`,
    importing && action !== 'import' && 'imported first',
  ].flatMap((note) => note || []);
}

/** Three columns wide, so that the blocks line up. */
export function symbolOf({ action }: Change, actions: string[]): string {
  if (action === 'replace') return actions[0] === 'create' ? '+/-' : '-/+';
  return { create: '  +', update: '  ~', delete: '  -', read: ' <=', forget: '  .', import: '   ', move: '   ' }[
    action
  ];
}

function predicateOf({ action, reason }: Change): string {
  if (reason === 'replace_because_tainted') return 'is tainted, so it must be replaced';
  if (reason === 'replace_by_request') return 'will be replaced, as requested';
  return {
    create: 'will be created',
    update: 'will be updated in-place',
    replace: 'must be replaced',
    delete: 'will be destroyed',
    read: 'will be read during apply',
    import: 'will be imported',
    move: 'has moved',
    forget: 'will be removed from the state, but not destroyed',
  }[action];
}
