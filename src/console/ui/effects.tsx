import type { ReactNode } from 'react';
import type { Effect } from '../../model/fleet/groups.js';
import type { Few } from '../../service/views/types.js';
import { keyed } from './keys.js';
import { Badge } from './marks.js';
import { andMore } from './words.js';

interface EffectsProps<T> {
  few: Few<T>;
  /** Where to find those that are left out. */
  rest: string;
  after?(effect: T): ReactNode;
}

export function Effects<T extends Effect & { word?: string; explanation?: string }>({
  few,
  rest,
  after,
}: EffectsProps<T>) {
  return (
    <ul className="effects">
      {keyed(few.first, ({ address }) => address).map(([key, effect]) => (
        <li key={key}>
          <Badge state={effect.action} text={effect.word} />
          <span>
            <span className="mono">{effect.address}</span>
            {!!effect.attributes?.length && <span className="muted"> ({effect.attributes.join(', ')})</span>}{' '}
            {effect.explanation} {after?.(effect)}
          </span>
        </li>
      ))}
      {few.count > few.first.length && (
        <li className="rest">
          …{andMore(few)}. {rest}
        </li>
      )}
    </ul>
  );
}
