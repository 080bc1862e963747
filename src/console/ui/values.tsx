import type { ReactNode } from 'react';
import { MASKED } from '../../model/changes.js';

/** Names with their values, which are JSON text or else a control. */
export function Values({ rows, ifEmpty }: { rows: [name: string, value: ReactNode][]; ifEmpty: string }) {
  if (rows.length === 0) return <p className="muted">{ifEmpty}</p>;
  return (
    <dl className="facts values">
      {rows.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{typeof value === 'string' ? value.replaceAll(`"${MASKED}"`, MASKED) : value}</dd>
        </div>
      ))}
    </dl>
  );
}
