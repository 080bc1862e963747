import { ScrollText } from 'lucide-react';
import type { AuditEntry } from '../../model/audit.js';
import type { Page } from '../api/http.js';
import { useLive } from '../api/live.js';
import { useAddress } from '../ui/address.js';
import { AuditTable } from '../ui/audit-table.js';
import { Select, TextFilter } from '../ui/filters.js';
import { CursorPager, PAGE } from '../ui/pager.js';
import { Screen } from '../ui/screen.js';
import { Empty, Loaded, NoMatch } from '../ui/states.js';

const AGES: [string, string][] = [
  ['1h', 'The last hour'],
  ['1d', 'The last day'],
  ['7d', 'The last week'],
  ['30d', 'The last 30 days'],
];

export function AuditScreen() {
  const address = useAddress();
  const filter = {
    instance: address.get('instance').trim(),
    by: address.get('by').trim(),
    since: address.get('since'),
  };
  const live = useLive<Page<AuditEntry>>(
    '/audit',
    { ...filter, newestFirst: true, limit: PAGE, after: address.get('after') },
    { every: 4000 },
  );
  const noMatch = <NoMatch what="entry" clear={address.clear} />;
  const none = Object.values(filter).some(Boolean) ? (
    noMatch
  ) : (
    <Empty icon={ScrollText} title="No entries yet" text="Each request that plans or changes something leaves one." />
  );
  return (
    <Screen title="Audit" about="Who asked for what, and what became of it, newest first.">
      <div className="card flush">
        <div className="toolbar">
          <TextFilter name="instance" label="An instance's whole name" />
          <TextFilter name="by" label="Who asked or approved" />
          <Select
            label="Since"
            any="Any time"
            value={filter.since}
            options={AGES}
            onChoose={(since) => address.set({ since })}
          />
        </div>
        {live.error?.code === 'unknown-instance' ? (
          noMatch
        ) : (
          <Loaded live={live}>
            {({ items, next }) => (
              <>
                {items.length === 0 ? none : <AuditTable entries={items} />}
                <CursorPager of="entries" next={next} />
              </>
            )}
          </Loaded>
        )}
      </div>
    </Screen>
  );
}
