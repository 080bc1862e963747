import { useQueries } from '@tanstack/react-query';
import { useVirtualizer } from '@tanstack/react-virtual';
import { useEffect, useRef } from 'react';
import type { Line, Window } from '../../service/views/types.js';
import { liveOptions, PACE, useLive } from '../api/live.js';
import { useAddress } from './address.js';
import { TextFilter } from './filters.js';
import { Card } from './screen.js';
import { Loaded } from './states.js';
import { counted } from './words.js';

/** As in the style sheet. */
const LINE_PX = 20;
const CHUNK = 200;

interface LinesProps {
  title: string;
  /** A route that gives windows of lines. */
  path: string;
  growing?: boolean;
  /** Begin at the last line, and keep to it until the reader scrolls up. */
  fromEnd?: boolean;
  ifEmpty: string;
}

/** A text of any length, of which only the part in view is loaded. */
export function Lines({ title, path, growing = false, fromEnd = false, ifEmpty }: LinesProps) {
  const text = useAddress().get('find');
  const every = growing ? PACE.running : PACE.never;
  const size = useLive<Window<Line>>(path, { text, limit: 1 }, { every, version: growing });
  return (
    <Card title={title} flush aside={<TextFilter name="find" label="Find lines" keepPlace />}>
      <Loaded live={size}>
        {({ total }) =>
          total === 0 ? (
            <p className="none">{text ? 'No line matches. Try fewer words.' : ifEmpty}</p>
          ) : (
            <>
              <Scroller key={text} {...{ title, path, text, total, fromEnd }} />
              <p className="pager">{counted(total, text ? 'matching line' : 'line')}</p>
            </>
          )
        }
      </Loaded>
    </Card>
  );
}

function Scroller(props: Pick<LinesProps, 'title' | 'path' | 'fromEnd'> & { text: string; total: number }) {
  const { title, path, text, total, fromEnd } = props;
  const box = useRef<HTMLElement>(null);
  const follows = useRef(fromEnd);
  const virtual = useVirtualizer({
    count: total,
    getScrollElement: () => box.current,
    estimateSize: () => LINE_PX,
    overscan: 20,
    initialOffset: fromEnd ? total * LINE_PX : 0,
  });
  useEffect(() => {
    if (follows.current) box.current?.scrollTo({ top: total * LINE_PX });
  }, [total]);

  const inView = virtual.getVirtualItems();
  const starts = [...new Set(inView.map(({ index }) => index - (index % CHUNK)))];
  // A line never changes, so a chunk is read again only when it has grown.
  const chunks = useQueries({
    queries: starts.map((offset) => {
      const version = Math.min(total - offset, CHUNK);
      return liveOptions<Window<Line>>(path, { text, offset, limit: CHUNK }, { every: PACE.never, version });
    }),
  });
  const known = useRef(new Map<number, Line>());
  const loaded = new Map(
    chunks.flatMap(
      ({ data }) => data?.value.items.map((line, index) => [data.value.offset + index, line] as const) ?? [],
    ),
  );
  // What is on the screen stays there while its chunk is read again.
  known.current = new Map(
    inView.flatMap(({ index }) => {
      const line = loaded.get(index) ?? known.current.get(index);
      return line ? [[index, line] as const] : [];
    }),
  );

  return (
    <section
      ref={box}
      className="lines"
      aria-label={`Lines of the ${title.toLowerCase()}`}
      // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
      tabIndex={0}
      onScroll={({ currentTarget: { scrollTop, clientHeight, scrollHeight } }) => {
        follows.current = fromEnd && scrollHeight - scrollTop - clientHeight < 2 * LINE_PX;
      }}
    >
      <div style={{ height: virtual.getTotalSize(), paddingTop: inView[0]?.start }}>
        {inView.map(({ index }) => {
          const line = known.current.get(index);
          return (
            <div key={index} className={`line ${toneOfLine(line?.text)}`} data-number={line?.number}>
              {line?.text ?? '…'}
            </div>
          );
        })}
      </div>
    </section>
  );
}

const TONES: Record<string, string> = { '+': 'good', '~': 'warn', '-': 'bad', '-/+': 'bad', '+/-': 'bad', '!': 'bad' };

/** By the sign that begins a line of a plan. */
const toneOfLine = (text = '') => TONES[/^ *([-+~!/]{1,3}) /.exec(text)?.[1] ?? ''] ?? '';
