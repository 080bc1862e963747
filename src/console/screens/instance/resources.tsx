import { Boxes } from 'lucide-react';
import { useState } from 'react';
import type { ResourceDetail, ResourceRow, Window } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { TextFilter } from '../../ui/filters.js';
import { Badge } from '../../ui/marks.js';
import { PAGE, Pager } from '../../ui/pager.js';
import { Card } from '../../ui/screen.js';
import { Empty, Loaded, NoMatch } from '../../ui/states.js';
import { Values } from '../../ui/values.js';
import { useInstance } from './context.js';
import { Graph } from './graph.js';

export function ResourcesTab() {
  const { name, stateVersion: version } = useInstance();
  const address = useAddress();
  const text = address.get('text');
  const query = { text, offset: address.offset, limit: PAGE, version };
  const live = useLive<Window<ResourceRow>>(at`/instances/${name}/resources`, query, { every: PACE.never });
  if (live.data?.total === 0 && !text && !live.isStale)
    return (
      <Empty icon={Boxes} title="No resources" text="Its state has none. They show here once a plan is applied." />
    );
  return (
    <>
      <Graph {...{ name, version }} />
      <Card title="Resources" flush aside={<TextFilter name="text" label="Filter by address or id" />}>
        <Loaded live={live}>
          {(window) => (
            <>
              {window.total === 0 && <NoMatch what="resource" clear={address.clear} />}
              {window.items.map((row) => (
                <Resource
                  key={`${row.index} ${row.address} ${window.total === 1}`}
                  {...{ name, version, row }}
                  alone={window.total === 1}
                />
              ))}
              <Pager of="resources" window={window} />
            </>
          )}
        </Loaded>
      </Card>
    </>
  );
}

interface ResourceProps {
  name: string;
  version: number | null;
  row: ResourceRow;
}

function Resource({ alone, ...resource }: ResourceProps & { alone: boolean }) {
  const { address, id, data, tainted, deposed } = resource.row;
  const [open, setOpen] = useState(alone);
  return (
    <details className="change" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <span className="mono">{address}</span>
        {data && <Badge state="read" text="Data source" />}
        {tainted && <Badge state="tainted" />}
        {deposed > 0 && <Badge state="tainted" text={`${deposed} deposed`} />}
        <span className="muted mono aside">{id}</span>
      </summary>
      {open && <Attributes {...resource} />}
    </details>
  );
}

function Attributes({ name, version, row: { index } }: ResourceProps) {
  const live = useLive<ResourceDetail>(at`/instances/${name}/resource`, { index, version }, { every: PACE.never });
  return (
    <div className="unfolded">
      <Loaded live={live}>{({ attributes }) => <Values rows={attributes} ifEmpty="It has no attributes." />}</Loaded>
    </div>
  );
}
