import { Shield, X } from 'lucide-react';
import { STATUSES } from '../../../model/status.js';
import type { FleetRow, FleetView } from '../../../service/views/types.js';
import { useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { Select, TextFilter } from '../../ui/filters.js';
import { Badge } from '../../ui/marks.js';
import { PAGE, Pager } from '../../ui/pager.js';
import { Screen } from '../../ui/screen.js';
import { Loaded, NoInstances, NoMatch } from '../../ui/states.js';
import { type Column, Table } from '../../ui/table.js';
import { AsOf, InstanceLink, Labels, Time } from '../../ui/text.js';
import { counted, number, sentenceCase, shortModule } from '../../ui/words.js';
import { Picture } from './picture.js';

const COLUMNS: Column<FleetRow>[] = [
  {
    header: 'Name',
    cell: ({ name, protect }) => (
      <>
        <InstanceLink name={name} />{' '}
        {protect && (
          <Shield className="muted" role="img" aria-label="Protected">
            <title>Protected</title>
          </Shield>
        )}
      </>
    ),
  },
  { header: 'Status', width: 'tight', cell: ({ status }) => <Badge state={status} /> },
  {
    header: 'Module',
    cell: ({ version }) =>
      version && (
        <span title={version.module}>
          {shortModule(version.module)} <span className="mono muted">{version.digest.slice(0, 7)}</span>
        </span>
      ),
  },
  { header: 'Labels', cell: ({ labels }) => Object.keys(labels).length > 0 && <Labels labels={labels} /> },
  { header: 'Changed', width: 'tight', cell: ({ changedAt }) => changedAt && <Time at={changedAt} /> },
];

export function FleetScreen() {
  const address = useAddress();
  const filter = { text: address.get('text'), status: address.get('status'), version: address.get('version') };
  const live = useLive<FleetView>('/fleet', {
    ...filter,
    label: address.all('label'),
    offset: address.offset,
    limit: PAGE,
  });
  return (
    <Screen title="Fleet" about={!!live.data?.fleet && <Size view={live.data} />}>
      <Loaded live={live}>
        {(view) =>
          view.fleet === 0 ? (
            <NoInstances />
          ) : (
            <>
              <Picture view={view} />
              <div className="card flush">
                <Filters view={view} />
                {view.total === 0 ? (
                  <NoMatch what="instance" clear={address.clear} />
                ) : (
                  <Table label="Instances" columns={COLUMNS} rows={view.items} idOf={({ name }) => name} />
                )}
                <Pager of="instances" window={view} />
              </div>
            </>
          )
        }
      </Loaded>
    </Screen>
  );
}

function Size({ view: { total, fleet, asOf } }: { view: FleetView }) {
  return (
    <span role="status">
      {total < fleet && `${number(total)} of `}
      {counted(fleet, 'instance')}
      <AsOf time={asOf} />
    </span>
  );
}

function Filters({ view }: { view: FleetView }) {
  const address = useAddress();
  const chosen = address.all('label');
  return (
    <div className="toolbar">
      <TextFilter name="text" label="Search by name, module or label" />
      <Select
        {...{ label: 'Status', any: 'Any status', value: address.get('status') }}
        options={STATUSES.map((status) => [status, sentenceCase(status)])}
        onChoose={(status) => address.set({ status })}
      />
      <Select
        {...{ label: 'Module version', any: 'Any version', value: address.get('version') }}
        options={view.versions.first.map(({ module, digest }) => [
          digest,
          `${shortModule(module)} ${digest.slice(0, 7)}`,
        ])}
        onChoose={(version) => address.set({ version })}
      />
      <Select
        {...{ label: 'Label', any: chosen.length > 0 ? 'Add a label' : 'Any label', value: '' }}
        options={view.labels.flatMap((label) => (chosen.includes(label) ? [] : [[label, label] as [string, string]]))}
        onChoose={(label) => address.set({ label: [...chosen, label] })}
      />
      {chosen.map((label) => (
        <button
          key={label}
          type="button"
          className="chip"
          aria-label={`Remove the filter ${label}`}
          onClick={() => address.set({ label: chosen.filter((one) => one !== label) })}
        >
          {label} <X aria-hidden />
        </button>
      ))}
    </div>
  );
}
