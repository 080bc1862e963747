import { Link } from 'react-router';
import { describeCheck } from '../../../model/changes.js';
import { formatDuration } from '../../../model/duration.js';
import type { RunCell, RunView, RunWave } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { useAddress } from '../../ui/address.js';
import { LinkButton } from '../../ui/button.js';
import { Bar, Tally } from '../../ui/counts.js';
import { Badge, StateIcon, toneOf } from '../../ui/marks.js';
import { Pager } from '../../ui/pager.js';
import { Card } from '../../ui/screen.js';
import { InstanceLink, Message, useNow } from '../../ui/text.js';
import { andMore, counted } from '../../ui/words.js';

export const CELLS = 60;

export function Waves({ run }: { run: RunView }) {
  return (
    <Card title="Waves" flush aside={<Tally counts={run.outcomes} />}>
      <Bar counts={run.outcomes} />
      {run.waves.map((wave, index) => (
        <Wave key={wave.number} {...{ run, wave, index }} />
      ))}
    </Card>
  );
}

function Wave({ run: { id, progress, ended }, wave, index }: { run: RunView; wave: RunWave; index: number }) {
  const address = useAddress();
  const title = wave.number ? `Wave ${wave.number}` : 'In no wave';
  const bakedAt = !ended && progress?.phase === 'baking' && progress.wave === index && progress.bakedAt;
  return (
    <article className="version stack">
      <div className="card-head">
        <h3>
          {title} <span className="muted">· {counted(wave.total, 'instance')}</span>
        </h3>
        {bakedAt ? <Baking until={bakedAt} paused={progress.paused} /> : <Tally counts={wave.outcomes} />}
      </div>
      <ul className="cells" aria-label={title}>
        {wave.items.map((cell) => (
          <li key={cell.name}>
            <Link className={toneOf(cell.outcome)} to={placeOf(id, cell, wave.number !== null)} title={cell.name}>
              <StateIcon state={cell.outcome} />
              <span>
                <strong>{cell.name}</strong> <small>{cell.outcome.replaceAll('-', ' ')}</small>
              </span>
            </Link>
          </li>
        ))}
      </ul>
      <Pager
        of={title.toLowerCase()}
        window={wave}
        size={CELLS}
        onTurn={(offset) => address.set({ wave: index, offset })}
      />
    </article>
  );
}

/** Its log once it has one, and until then its plan. */
function placeOf(run: string, { name, outcome, operationId }: RunCell, isPlanned: boolean): string {
  if (operationId && outcome !== 'awaiting-approval') return at`/instances/${name}/operations/${operationId}`;
  return isPlanned && !operationId ? at`/runs/${run}/plans/${name}` : at`/instances/${name}`;
}

function Baking({ until, paused }: { until: string; paused: boolean }) {
  const leftMs = Date.parse(until) - useNow(1000);
  return (
    <Badge
      state="baking"
      text={leftMs >= 1000 ? `Baking: ${formatDuration(leftMs)} left` : paused ? 'Baked' : 'Checking its health'}
    />
  );
}

export function Troubles({ troubles }: Pick<RunView, 'troubles'>) {
  return (
    <Card title="Health and failures" flush aside={<span className="muted">As the run found them</span>}>
      {troubles.first.map(({ name, outcome, reason, failingChecks = [] }) => (
        <article key={name} className="version said">
          <div className="title">
            <InstanceLink name={name} /> <Badge state={outcome} />
          </div>
          {reason && <Message text={reason} />}
          {outcome === 'awaiting-approval' && (
            <div className="actions">
              <LinkButton to={at`/instances/${name}`}>See whether its plan still waits</LinkButton>
            </div>
          )}
          {!reason && failingChecks.map((check) => <p key={check.address}>Failing: {describeCheck(check)}</p>)}
        </article>
      ))}
      {andMore(troubles) && <p className="none">…{andMore(troubles)}. The waves lead to each one's log.</p>}
    </Card>
  );
}
