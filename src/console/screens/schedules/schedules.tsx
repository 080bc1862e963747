import { CalendarClock } from 'lucide-react';
import type { ReactNode } from 'react';
import { isScoped } from '../../../model/access.js';
import type { BriefSchedule } from '../../../service/views/types.js';
import type { Page } from '../../api/http.js';
import { useLive } from '../../api/live.js';
import { useCaller } from '../../shell/session.js';
import { useAddress } from '../../ui/address.js';
import { Badge } from '../../ui/marks.js';
import { Notice } from '../../ui/notice.js';
import { CursorPager, PAGE } from '../../ui/pager.js';
import { Facts, Screen } from '../../ui/screen.js';
import { Empty, Loaded } from '../../ui/states.js';
import { CommandLine, InstanceLink, Labels, Names, Time } from '../../ui/text.js';
import { number, sentenceCase } from '../../ui/words.js';
import { RemoveSchedule, SetSchedule } from './form.js';

export function SchedulesScreen() {
  const seesOnlySome = useCaller().grants.every(isScoped);
  const live = useLive<Page<BriefSchedule>>(
    '/schedules',
    { brief: true, limit: PAGE, after: useAddress().get('after') },
    { every: 4000 },
  );
  return (
    <Screen
      title="Schedules"
      about="Each checks its instances for drift, in sweeps."
      actions={live.data && <SetSchedule taken={live.data.items.map(({ id }) => id)} />}
    >
      <Loaded live={live}>
        {({ items, next }) =>
          items.length === 0 && seesOnlySome ? (
            <Empty
              icon={CalendarClock}
              title="No schedules of your own instances"
              text="One that also checks other instances is not shown to you. An instance's page tells when it was last checked."
            />
          ) : items.length === 0 ? (
            <Empty
              icon={CalendarClock}
              title="No schedules"
              text="Without one, drift is found only by a refresh. An admin can make one here, or run:"
            >
              <CommandLine text="tempeh schedule set nightly --every 24h" />
            </Empty>
          ) : (
            <div className="card flush">
              {items.map((schedule) => (
                <Schedule key={schedule.id} schedule={schedule} />
              ))}
              <CursorPager of="schedules" next={next} />
            </div>
          )
        }
      </Loaded>
    </Screen>
  );
}

function Schedule({ schedule }: { schedule: BriefSchedule }) {
  const { id, status, every, cron, timeZone, instance, labels, nextSweepAt, lastSweep, damage } = schedule;
  const scope = Object.keys(labels).length > 0 ? <Labels labels={labels} /> : 'All instances';
  const findings = (['drifted', 'healed', 'failed', 'skipped'] as const).map((kind): [string, ReactNode] => [
    sentenceCase(kind),
    !!lastSweep?.[kind].count && <Names key={kind} few={lastSweep[kind]} />,
  ]);
  const trouble = damage ?? lastSweep?.error;
  return (
    <article className="version stack" aria-label={id}>
      <div className="card-head">
        <div className="title">
          <h2>{id}</h2> <Badge state={status} />
        </div>
        <div className="actions">
          <SetSchedule old={schedule} />
          <RemoveSchedule id={id} />
        </div>
      </div>
      {trouble && <Notice tone="bad" title={trouble} />}
      {!damage && (
        <Facts
          rows={[
            [
              'When',
              every ? (
                `Every ${every}`
              ) : (
                <>
                  <code>{cron}</code> in {timeZone}
                </>
              ),
            ],
            ['Checks', instance ? <InstanceLink name={instance} /> : scope],
            ['Next sweep', nextSweepAt && <Time at={nextSweepAt} />],
            [
              'Last sweep',
              lastSweep ? (
                <>
                  <Time at={lastSweep.endedAt} />, {number(lastSweep.checked.count)} checked
                </>
              ) : (
                'None has ended yet'
              ),
            ],
            ...findings,
          ]}
        />
      )}
    </article>
  );
}
