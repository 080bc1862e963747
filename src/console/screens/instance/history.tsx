import { History } from 'lucide-react';
import { Link } from 'react-router';
import { describeDifference } from '../../../model/differences.js';
import { type ShownValue, textOfValue } from '../../../model/inventory.js';
import type { HistoryEntry, SpecChange } from '../../../service/types.js';
import { at, type Page } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { Diff } from '../../ui/diff.js';
import { Effects } from '../../ui/effects.js';
import { CursorPager } from '../../ui/pager.js';
import { Empty, Loaded } from '../../ui/states.js';
import { Time } from '../../ui/text.js';
import { sentenceCase } from '../../ui/words.js';
import { RollbackButton, subjectOf } from './commands.js';
import { useInstance } from './context.js';

const VERSIONS = 20;
const ADDRESSES = 12;

export function HistoryTab() {
  const { name, stateVersion: version } = useInstance();
  const query = { newestFirst: true, limit: VERSIONS, after: useAddress().get('after') };
  const live = useLive<Page<HistoryEntry>>(at`/instances/${name}/history`, query, { every: PACE.never, version });
  return (
    <Loaded live={live}>
      {({ items, next }) =>
        items.length === 0 ? (
          <Empty icon={History} title="No state versions yet" text="The first is made when a plan is applied." />
        ) : (
          <div className="card flush">
            {items.map((entry) => (
              <Version key={entry.version} entry={entry} />
            ))}
            <CursorPager of="versions" next={next} />
          </div>
        )
      }
    </Loaded>
  );
}

function Version({ entry }: { entry: HistoryEntry }) {
  const instance = useInstance();
  const { name } = instance;
  const { version, why, by, planId, operationId, forced, partial, added, changed, removed, outputs, spec } = entry;
  const effects = [
    ...removed.map((address) => ({ action: 'delete' as const, word: 'Removed', address })),
    ...added.map((address) => ({ action: 'create' as const, word: 'Added', address })),
    ...changed.map((address) => ({ action: 'update' as const, word: 'Changed', address })),
    ...outputs.map((output) => ({ action: 'update' as const, word: 'Changed', address: `output.${output}` })),
  ];
  return (
    <article className="version stack">
      <div className="card-head">
        <div>
          <h2>
            Version {version} ·{' '}
            {[sentenceCase(why), forced && 'forced', partial && 'partial'].filter(Boolean).join(', ')}
          </h2>
          <p className="muted">
            {by}, <Time at={entry.at} exact /> ·{' '}
            {planId && (
              <>
                <Link to={at`/instances/${name}/plans/${planId}`}>Plan</Link> ·{' '}
              </>
            )}
            <Link to={at`/instances/${name}/operations/${operationId}`}>Log</Link>
          </p>
        </div>
        {version !== instance.stateVersion && <RollbackButton subject={subjectOf(instance)} to={version} />}
      </div>
      {effects.length > 0 && (
        <Effects
          few={{ count: effects.length, first: effects.slice(0, ADDRESSES) }}
          rest={planId ? 'Its plan has them all.' : ''}
        />
      )}
      {spec.length > 0 && <Diff attributes={spec.map(asAttribute)} />}
      {effects.length + spec.length === 0 && <p className="muted">No resource, output or input changed.</p>}
    </article>
  );
}

function asAttribute({ kind, name, before, after }: SpecChange) {
  const show = (value: ShownValue | undefined) =>
    value === undefined ? undefined : kind === 'input' ? JSON.stringify(value) : textOfValue(value);
  const isUntold = before === undefined && after === undefined;
  return {
    path: describeDifference({ kind, name }),
    before: show(before),
    after: isUntold ? '(changed)' : show(after),
  };
}
