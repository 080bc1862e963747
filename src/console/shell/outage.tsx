import { Unplug } from 'lucide-react';
import type { WorkersView } from '../../service/views/types.js';
import { PACE, useLive } from '../api/live.js';
import { Prose } from '../ui/text.js';

export const REMEDY = 'Check that `tempeh serve` or `tempeh dev` is running. This page keeps trying.';

/** Screens are read from the store, so they look well even while nothing can run. `trouble` is the server's own. */
export function Outage({ trouble }: { trouble: string | undefined }) {
  const workers = useLive<WorkersView>('/workers', {}, { every: PACE.slow }).data;
  const [title, text] = trouble
    ? ['Disconnected.', `${trouble} What you see may be out of date. ${REMEDY}`]
    : ['Nothing can start or end.', workers?.outage];
  return (
    text && (
      <p className="disconnected" role="alert">
        <Unplug aria-hidden />
        <span>
          <strong>{title}</strong> <Prose text={text} />
        </span>
      </p>
    )
  );
}
