import { useState } from 'react';
import type { FleetView } from '../../../service/views/types.js';
import { Button } from '../../ui/button.js';
import { Bar, inOrder, Tally } from '../../ui/counts.js';
import { Toggle } from '../../ui/filters.js';
import { StateIcon } from '../../ui/marks.js';
import { Card } from '../../ui/screen.js';
import { counted, number, sentenceCase, shortModule } from '../../ui/words.js';

const VERSIONS_SHOWN = 4;

/** The fleet by status and by module version. Each part is a filter too. */
export function Picture({ view: { statuses, versions } }: { view: FleetView }) {
  const [showsAll, setShowsAll] = useState(false);
  const largest = versions.first[0]?.count ?? 1;
  const shown = showsAll ? versions.first : versions.first.slice(0, VERSIONS_SHOWN);
  return (
    <div className="columns even">
      <Card title="By status">
        <Bar counts={statuses} />
        <div className="statuses">
          {inOrder(statuses).map(([status, count]) => (
            <Toggle key={status} name="status" value={status} className="share">
              <StateIcon state={status} /> {sentenceCase(status)} <strong>{number(count)}</strong>
            </Toggle>
          ))}
        </div>
      </Card>
      <Card title="By module version" aside={<span className="muted">{counted(versions.count, 'version')}</span>}>
        <div className="versions">
          {shown.map(({ module, digest, count, statuses: own }) => (
            <Toggle key={digest} name="version" value={digest} className="share">
              <span title={module}>
                {shortModule(module)} <span className="mono muted">{digest.slice(0, 7)}</span>
              </span>
              <Tally counts={own} />
              <span className="length" style={{ width: `${(100 * count) / largest}%` }}>
                <Bar counts={own} />
              </span>
            </Toggle>
          ))}
          {shown.length === 0 && <p className="muted">None of these has been applied.</p>}
          {shown.length < versions.first.length && (
            <Button kind="quiet" onPress={() => setShowsAll(true)}>
              Show {versions.first.length - shown.length} more
            </Button>
          )}
        </div>
      </Card>
    </div>
  );
}
