import type { ChangeCounts } from '../../model/changes.js';
import { Badge, StateIcon, toneOf } from './marks.js';
import { number } from './words.js';

type Counts = Partial<Record<string, number>>;

const ORDER = ['good', 'busy', 'wait', 'warn', 'bad', 'idle'];

export const inOrder = (counts: Counts) =>
  (Object.entries(counts) as [string, number][]).sort(
    ([a], [b]) => ORDER.indexOf(toneOf(a)) - ORDER.indexOf(toneOf(b)) || a.localeCompare(b),
  );

/** The shares of a whole. It is only a picture, so the same counts must stand beside it in words. */
export function Bar({ counts }: { counts: Counts }) {
  return (
    <span className="bar" aria-hidden>
      {inOrder(counts).map(([state, count]) => (
        <span key={state} className={toneOf(state)} style={{ flexGrow: count }} />
      ))}
    </span>
  );
}

export function Tally({ counts }: { counts: Counts }) {
  return (
    <span className="tally">
      {inOrder(counts).map(([state, count]) => (
        <span key={state}>
          <StateIcon state={state} /> {number(count)} {state.replaceAll('-', ' ')}
        </span>
      ))}
    </span>
  );
}

export function ChangeBadges({ counts }: { counts: ChangeCounts }) {
  const entries = Object.entries(counts);
  return (
    <span className="labels">
      {entries.map(([verb, count]) => (
        <Badge key={verb} state={verb} text={`${number(count)} to ${verb}`} />
      ))}
      {entries.length === 0 && <Badge state="unchanged" text="No resource changes" />}
    </span>
  );
}
