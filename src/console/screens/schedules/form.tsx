import { Pencil, Plus, Trash2 } from 'lucide-react';
import { invalid } from '../../../model/errors.js';
import { quoted } from '../../../model/names.js';
import { decide } from '../../../model/permissions.js';
import type { BriefSchedule } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { useCaller } from '../../shell/session.js';
import { Action } from '../../ui/action.js';
import { Field, type Form } from '../../ui/field.js';
import { pairsOf, wordsIn } from '../../ui/words.js';

function useRefusal(): string | null {
  const allowed = decide(useCaller(), { action: 'administer', on: 'store' }) === 'allowed';
  return allowed ? null : 'Changing schedules needs the role admin, with no labels and no pools. Ask an administrator.';
}

function labelsIn(text: string | undefined, old: BriefSchedule | undefined) {
  // A stored value may have a space or a comma.
  if (old && text === pairsOf(old.labels).join(' ')) return old.labels;
  const pairs = wordsIn(text).map((pair) => {
    if (!pair.includes('=')) throw invalid(`${quoted(pair)} is no label. Write it as KEY=VALUE.`);
    return pair.split(/=(.*)/);
  });
  return Object.fromEntries(pairs);
}

/** Without `old` it makes a new one, under an id that is not `taken`. */
export function SetSchedule({ old, taken = [] }: { old?: BriefSchedule; taken?: string[] }) {
  const command = ({
    id = old?.id ?? '',
    every,
    cron,
    timeZone,
    instance,
    labels,
    concurrency,
    spread,
    timeout,
  }: Form) => {
    if (!old && taken.includes(id))
      throw invalid(`There is a schedule ${id} already. Edit that, or choose another id.`);
    const body = { every, cron, timeZone: cron && timeZone, instance, labels: labelsIn(labels, old), spread, timeout };
    return {
      method: 'PUT',
      path: at`/schedules/${id}`,
      body: { ...body, concurrency: concurrency && Number(concurrency) },
    } as const;
  };
  const looks = old
    ? ({ label: 'Edit', icon: Pencil, title: `Edit the schedule ${old.id}` } as const)
    : ({ label: 'New schedule', kind: 'primary', icon: Plus, title: 'New schedule' } as const);
  return (
    <Action {...looks} confirm="Save the schedule" refusal={useRefusal()} command={command}>
      {!old && <Field name="id" label="Id" required hint="Such as `nightly`." />}
      <div className="fields">
        <Field
          name="every"
          label="Every"
          hint="Such as `6h`. Or else give a cron line."
          defaultValue={old?.every ?? ''}
        />
        <Field name="cron" label="Cron" hint="Such as `0 6 * * mon-fri`." defaultValue={old?.cron ?? ''} />
        <Field
          name="labels"
          label="Only with these labels"
          hint="Such as `env=prod`."
          defaultValue={pairsOf(old?.labels ?? {}).join(' ')}
        />
        <Field
          name="instance"
          label="Only this instance"
          hint="With neither, it checks all."
          defaultValue={old?.instance ?? ''}
        />
        <Field
          name="timeZone"
          label="Time zone of the cron line"
          placeholder="UTC"
          defaultValue={old?.timeZone ?? ''}
        />
        <Field
          name="concurrency"
          label="Checks at once"
          type="number"
          min={1}
          placeholder="4"
          defaultValue={old?.concurrency}
        />
        <Field name="spread" label="Spread the starts over" defaultValue={old?.spread ?? ''} />
        <Field name="timeout" label="Give up on a check after" placeholder="30m" defaultValue={old?.timeout} />
      </div>
    </Action>
  );
}

export function RemoveSchedule({ id }: { id: string }) {
  return (
    <Action
      {...{ label: 'Remove', icon: Trash2, title: `Remove the schedule ${id}?`, confirm: 'Remove it', grave: true }}
      refusal={useRefusal()}
      command={() => ({ method: 'DELETE', path: at`/schedules/${id}` })}
    >
      <p>It checks no more instances, and a sweep under way ends.</p>
    </Action>
  );
}
