import { Rocket } from 'lucide-react';
import { Link } from 'react-router';
import { actionOf } from '../../../model/audit.js';
import type { RunSummary } from '../../../service/fleet/types.js';
import { at, type Page } from '../../api/http.js';
import { useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { Badge } from '../../ui/marks.js';
import { CursorPager, PAGE } from '../../ui/pager.js';
import { Screen } from '../../ui/screen.js';
import { Empty, Loaded } from '../../ui/states.js';
import { type Column, Table } from '../../ui/table.js';
import { CommandLine, Time } from '../../ui/text.js';

export const commandOf = ({ kind, dryRun }: Pick<RunSummary, 'kind' | 'dryRun'>): string =>
  `tempeh ${actionOf(kind)}${dryRun ? ' --dry-run' : ''}`;

const COLUMNS: Column<RunSummary>[] = [
  {
    header: 'Run',
    cell: ({ id }) => (
      <Link className="name mono" to={at`/runs/${id}`}>
        {id}
      </Link>
    ),
  },
  { header: 'Status', cell: ({ status }) => <Badge state={status} /> },
  { header: 'Command', cell: (run) => <code>{commandOf(run)}</code> },
  { header: 'By', cell: ({ by }) => by },
  { header: 'Started', width: 'tight', cell: (run) => <Time at={run.at} /> },
];

export function RunsScreen() {
  const live = useLive<Page<RunSummary>>('/runs', { newestFirst: true, limit: PAGE, after: useAddress().get('after') });
  return (
    <Screen title="Runs" about="Changes to many instances at once, newest first.">
      <Loaded live={live}>
        {({ items, next }) =>
          items.length === 0 ? (
            <Empty
              icon={Rocket}
              title="No runs yet"
              text="`up`, `down` and `rollout` each start one. To approve it here, start it like this:"
            >
              <CommandLine text="tempeh up --waves 1,10%,100% --await-approval" />
            </Empty>
          ) : (
            <div className="card flush">
              <Table label="Runs" columns={COLUMNS} rows={items} idOf={({ id }) => id} />
              <CursorPager of="runs" next={next} />
            </div>
          )
        }
      </Loaded>
    </Screen>
  );
}
