import { ChevronLeft, ChevronRight, ChevronsLeft } from 'lucide-react';
import type { MouseEvent, ReactNode } from 'react';
import type { Window } from '../../service/views/types.js';
import { useAddress } from './address.js';
import { number } from './words.js';

export const PAGE = 50;

interface PagerProps {
  of: string;
  window: Pick<Window<unknown>, 'total' | 'offset'>;
  size?: number;
  /** By default the offset goes in the address. */
  onTurn?(offset: number): void;
}

export function Pager({ of, window: { total, offset }, size = PAGE, onTurn }: PagerProps) {
  const address = useAddress();
  const turn = onTurn ?? ((to: number) => address.set({ offset: to || '' }));
  if (total <= size && offset === 0) return null;
  return (
    <nav className="pager" aria-label={`Pages of ${of}`}>
      <span>
        {number(offset + 1)}–{number(Math.min(offset + size, total))} of {number(total)}
      </span>
      <Turn go={offset > 0 && (() => turn(Math.max(offset - size, 0)))}>
        <ChevronLeft aria-hidden /> Previous
      </Turn>
      <Turn go={offset + size < total && (() => turn(offset + size))}>
        Next <ChevronRight aria-hidden />
      </Turn>
    </nav>
  );
}

/** For a list that only says what comes next. The browser's Back goes to the page before. */
export function CursorPager({ of, next }: { of: string; next: string | null }) {
  const address = useAddress();
  const after = address.get('after');
  if (!after && !next) return null;
  return (
    <nav className="pager" aria-label={`Pages of ${of}`}>
      <Turn go={!!after && (() => address.set({ after: '' }))}>
        <ChevronsLeft aria-hidden /> First
      </Turn>
      <Turn go={!!next && (() => address.set({ after: next }))}>
        Next <ChevronRight aria-hidden />
      </Turn>
    </nav>
  );
}

function Turn({ go, children }: { go: (() => void) | false; children: ReactNode }) {
  const press = ({ currentTarget }: MouseEvent) => {
    if (!go) return;
    go();
    const list = currentTarget.closest('nav')?.parentElement;
    if (list && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  return (
    <button type="button" className="button" aria-disabled={!go} onClick={press}>
      {children}
    </button>
  );
}
