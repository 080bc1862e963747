import { Boxes, CalendarClock, Inbox, Rocket, ScrollText, Search, Unplug } from 'lucide-react';
import { useEffect, useRef } from 'react';
import { Link, Outlet, ScrollRestoration, useLocation, useParams } from 'react-router';
import type { AttentionView } from '../../service/views/types.js';
import { useLive } from '../api/live.js';
import { Empty, Loading } from '../ui/states.js';

import { number } from '../ui/words.js';
import { Account } from './account.js';
import { Brand } from './brand.js';
import { Outage, REMEDY } from './outage.js';
import { forgetViews, SignedInAs, useWhoami } from './session.js';
import { SignIn } from './sign-in.js';

const PLACES = [
  { to: '/', label: 'Attention', icon: Inbox, has: /^\/$/ },
  { to: '/fleet', label: 'Fleet', icon: Boxes, has: /^\/(fleet|instances)\b/ },
  { to: '/runs', label: 'Runs', icon: Rocket, has: /^\/runs\b/ },
  { to: '/search', label: 'Search', icon: Search, has: /^\/search\b/ },
  { to: '/audit', label: 'Audit', icon: ScrollText, has: /^\/audit\b/ },
  { to: '/schedules', label: 'Schedules', icon: CalendarClock, has: /^\/schedules\b/ },
];

/** Shows a screen only to someone who is signed in, and says when the server is gone. */
export function Shell({ linkFailure }: { linkFailure: string | undefined }) {
  const { data: caller, error, errorUpdateCount } = useWhoami();
  const wasSignedIn = useRef(false);
  const trouble = useRef('');
  if (error) trouble.current = error.message;
  const shownTo = useRef<string>(undefined);
  useEffect(() => {
    if (caller) wasSignedIn.current = true;
    else if (caller === null) forgetViews();
    // Another tab has signed someone else in.
    if (caller && shownTo.current && shownTo.current !== caller.name) location.reload();
    shownTo.current = caller?.name;
  }, [caller]);

  if (caller === null) return <SignIn why={wasSignedIn.current ? 'You are no longer signed in.' : linkFailure} />;
  if (!caller) {
    return (
      <main className="alone">
        {errorUpdateCount > 0 ? <Empty icon={Unplug} title={trouble.current} text={REMEDY} /> : <Loading />}
      </main>
    );
  }
  return (
    <SignedInAs value={caller}>
      <Frame trouble={error?.message} />
    </SignedInAs>
  );
}

function Frame({ trouble }: { trouble: string | undefined }) {
  const { pathname } = useLocation();
  const { name, id } = useParams();
  const waiting = useLive<AttentionView>('/attention', { limit: 1 }, { every: 4000 }).data?.total;
  const main = useRef<HTMLElement>(null);
  const screen = `${pathname.split('/')[1]} ${name} ${id}`;
  const lastScreen = useRef(screen);
  // As after a page load, the keyboard and a screen reader go on from the top.
  useEffect(() => {
    if (lastScreen.current !== screen) main.current?.focus({ preventScroll: true });
    lastScreen.current = screen;
  }, [screen]);

  return (
    <div className="frame">
      <header>
        <a className="skip" href="#main">
          Skip to the content
        </a>
        <Link to="/">
          <Brand />
        </Link>
        <nav aria-label="Main">
          {PLACES.map(({ to, label, icon: Icon, has }) => (
            <Link key={to} to={to} aria-current={has.test(pathname) ? 'page' : undefined}>
              <Icon aria-hidden /> {label} {to === '/' && !!waiting && <span className="count">{number(waiting)}</span>}
            </Link>
          ))}
        </nav>
        <Account />
      </header>
      <main id="main" ref={main} tabIndex={-1}>
        <Outage trouble={trouble} />
        {/* Nothing that was typed, opened or revealed for one instance or plan carries over to another. */}
        <Outlet key={screen} />
      </main>
      <ScrollRestoration />
    </div>
  );
}
