import { diffLines } from 'diff';
import { useState } from 'react';
import { type AttributeChange, hidesPart, MASKED, type Sides, UNKNOWN } from '../../model/changes.js';
import { commonEnds } from '../../model/common-ends.js';
import { printable } from '../../model/printable.js';
import { Button } from './button.js';
import { keyed } from './keys.js';
import { counted } from './words.js';

/** One resource can have thousands. */
const AT_ONCE = 100;
const LONG_VALUE = 60;

/** Changes by attribute. Each side is JSON text, and has a sign as well as a colour. */
export function Diff({ attributes }: { attributes: AttributeChange[] }) {
  const [shown, setShown] = useState(AT_ONCE);
  const sorted = attributes.toSorted((a, b) => rankOf(a) - rankOf(b));
  return (
    <div className="diff">
      {keyed(sorted.slice(0, shown), ({ path }) => path).map(([key, change]) => (
        <div key={key} className="attribute">
          <div className="path">
            {change.path} {change.forcesReplacement && <span className="badge bad">forces replacement</span>}{' '}
            {hidesPart(change) && <span className="badge warn">too long to show whole</span>}
          </div>
          <Values sides={change.excerpt ?? change} />
        </div>
      ))}
      {attributes.length > shown && (
        <Button kind="quiet" onPress={() => setShown(Infinity)}>
          Show {counted(attributes.length - shown, 'more attribute')}
        </Button>
      )}
    </div>
  );
}

function Values({ sides }: { sides: Sides }) {
  return (
    <div>
      {keyed(linesOf(sides), ({ text }) => text).map(([key, { Side, text, ofMany }]) => (
        <Side key={key} className={`side ${ofMany ? 'of-many' : text === MASKED || text === UNKNOWN ? 'unsaid' : ''}`}>
          <Marked text={text} other={ofMany ? undefined : sides[Side === 'del' ? 'after' : 'before']} />
        </Side>
      ))}
    </div>
  );
}

/** Characters that take no room are spelled out. In a long value, the part that differs from `other` stands out. */
function Marked({ text, other = '' }: { text: string; other: string | undefined }) {
  const spell = (part: string) => part.replace(/\p{Cf}/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);
  if (Math.min(text.length, other.length) < LONG_VALUE) return spell(text);
  const own = [...text];
  const { start, end: shared } = commonEnds(own, [...other]);
  const end = own.length - shared;
  const part = (from: number, to?: number) => spell(own.slice(from, to).join(''));
  return (
    <>
      {part(0, start)}
      <mark>{part(start, end)}</mark>
      {part(end)}
    </>
  );
}

const rankOf = ({ forcesReplacement, after }: AttributeChange) => (forcesReplacement ? 0 : after === UNKNOWN ? 2 : 1);

type Line = { Side: 'del' | 'ins' | 'span'; text: string; ofMany?: boolean };

/** A document is compared line by line. */
function linesOf({ before, after }: Sides): Line[] {
  const [was, is] = [documentIn(before), documentIn(after)];
  const comparable = (was !== undefined || before === undefined) && (is !== undefined || after === undefined);
  if (comparable && was !== is) {
    const endsAlike = was === undefined || is === undefined || was.endsWith('\n') === is.endsWith('\n');
    const ended = (text = '') => (endsAlike || text.endsWith('\n') ? text : `${text} (no line break at the end)`);
    return diffLines(ended(was), ended(is)).flatMap(({ added, removed, value }) => {
      const Side = added ? 'ins' : removed ? 'del' : 'span';
      return value
        .replace(/\n$/, '')
        .split('\n')
        .map((text) => ({ Side, text, ofMany: true }) as const);
    });
  }
  return [
    ...(before === undefined ? [] : [{ Side: 'del' as const, text: before }]),
    ...(after === undefined ? [] : [{ Side: 'ins' as const, text: after }]),
  ];
}

/** The text of a JSON string, if that has several lines. */
function documentIn(json: string | undefined): string | undefined {
  const text: string = json?.startsWith('"') ? JSON.parse(json) : '';
  return text.trimEnd().includes('\n') ? printable(text) : undefined;
}
