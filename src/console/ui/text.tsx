import { Check, Copy } from 'lucide-react';
import { Fragment, useEffect, useState } from 'react';
import { Link } from 'react-router';
import type { Few } from '../../service/views/types.js';
import { at, withQuery } from '../api/http.js';
import { keyed } from './keys.js';
import { andMore, fromNow, pairsOf } from './words.js';

/** One of Tempeh's messages, in which backticks mark a command. */
export function Prose({ text }: { text: string }) {
  const parts = keyed(text.split(/`([^`\n]+)`/), String);
  return parts.map(([key, part], index) => (index % 2 ? <code key={key}>{part}</code> : part));
}

/** A failure: its first paragraph is Tempeh's, and the rest the engine's own words. */
export function Message({ text }: { text: string }) {
  const [, summary = '', detail] = /^(.*)\n*([\s\S]*)$/.exec(text) ?? [];
  return (
    <>
      <p>
        <Prose text={summary} />
      </p>
      {detail && <pre>{detail}</pre>}
    </>
  );
}

export function useNow(everyMs: number): number {
  const [, setTicks] = useState(0);
  useEffect(() => {
    const timer = setInterval(() => setTicks((ticks) => ticks + 1), everyMs);
    return () => clearInterval(timer);
  }, [everyMs]);
  return Date.now();
}

const exactly = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' });

export function Time({ at: time, exact }: { at: string; exact?: boolean }) {
  const now = useNow(5000);
  // What is damaged has none.
  if (!time) return 'at an unknown time';
  return (
    <time dateTime={time} title={time}>
      {exact ? exactly.format(new Date(time)) : fromNow(time, now)}
    </time>
  );
}

/** After a count of the fleet, if that is not recent. */
export function AsOf({ time }: { time: string }) {
  return (
    Date.now() - Date.parse(time) > 60_000 && (
      <>
        , as counted <Time at={time} />
      </>
    )
  );
}

export function CommandLine({ text }: { text: string }) {
  const [copied, setCopied] = useState(false);
  return (
    <div className="command">
      <code>{text}</code>
      {isSecureContext && (
        <button
          type="button"
          className="button quiet"
          aria-label={copied ? 'Copied' : 'Copy the command'}
          onClick={() => navigator.clipboard.writeText(text).then(() => setCopied(true))}
          onBlur={() => setCopied(false)}
        >
          {copied ? <Check aria-hidden /> : <Copy aria-hidden />}
        </button>
      )}
    </div>
  );
}

export function Labels({ labels }: { labels: Record<string, string> }) {
  return (
    <span className="labels">
      {pairsOf(labels).map((label) => (
        <Link key={label} className="label" to={withQuery('/fleet', { label })}>
          {label}
        </Link>
      ))}
    </span>
  );
}

export const InstanceLink = ({ name }: { name: string }) => (
  <Link className="name" to={at`/instances/${name}`}>
    {name}
  </Link>
);

/** Some names as links, and how many more there are. */
export function Names({ few, to }: { few: Few<string>; to?: (name: string) => string }) {
  return (
    <>
      {few.first.map((name, index) => (
        <Fragment key={name}>
          {index > 0 && ', '}
          <Link to={to?.(name) ?? at`/instances/${name}`}>{name}</Link>
        </Fragment>
      ))}
      {andMore(few)}
    </>
  );
}
