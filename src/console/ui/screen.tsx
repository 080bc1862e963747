import { ChevronRight } from 'lucide-react';
import { type ReactNode, useId } from 'react';
import { Link } from 'react-router';

interface ScreenProps {
  title: string;
  /** The screens above this one. */
  trail?: [label: string, to: string][];
  badges?: ReactNode;
  about?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Screen({ title, trail = [], badges, about, actions, children }: ScreenProps) {
  return (
    <div className="screen stack">
      <title>{[title, ...trail.slice(1).map(([label]) => label), 'Tempeh'].join(' · ')}</title>
      <div className="heading">
        <div>
          {trail.length > 0 && (
            <nav className="trail" aria-label="Breadcrumb">
              {trail.map(([label, to]) => (
                <Link key={to} to={to}>
                  {label} <ChevronRight aria-hidden />
                </Link>
              ))}
            </nav>
          )}
          <div className="title">
            <h1>{title}</h1>
            <span className="labels" aria-live="polite">
              {badges}
            </span>
          </div>
          {about && <div className="about">{about}</div>}
        </div>
        {actions && <div className="actions">{actions}</div>}
      </div>
      {children}
    </div>
  );
}

/** With `flush`, a table or a log reaches its edges. */
export function Card(props: { title: string; aside?: ReactNode; flush?: boolean; children: ReactNode }) {
  const { title, aside, flush, children } = props;
  const id = useId();
  return (
    <section className={`card ${flush ? 'flush' : 'stack'}`} aria-labelledby={id}>
      <div className="card-head">
        <h2 id={id}>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** Rows with no value are left out. */
export function Facts({ rows }: { rows: [name: string, value: ReactNode][] }) {
  return (
    <dl className="facts">
      {rows.flatMap(([name, value]) =>
        value ? (
          <div key={name}>
            <dt>{name}</dt>
            <dd>{value}</dd>
          </div>
        ) : (
          []
        ),
      )}
    </dl>
  );
}
