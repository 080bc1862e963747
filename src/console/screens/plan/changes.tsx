import { CircleCheck } from 'lucide-react';
import { useState } from 'react';
import { Link } from 'react-router';
import type { PlanItem, PlanPage } from '../../../service/views/types.js';
import { useLive } from '../../api/live.js';
import { useAddress } from '../../ui/address.js';
import { Button } from '../../ui/button.js';
import { Diff } from '../../ui/diff.js';
import { TextFilter, Toggle } from '../../ui/filters.js';
import { keyed } from '../../ui/keys.js';
import { Lines } from '../../ui/lines.js';
import { Badge, StateIcon } from '../../ui/marks.js';
import { PAGE, Pager } from '../../ui/pager.js';
import { Card } from '../../ui/screen.js';
import { Empty, NoMatch } from '../../ui/states.js';
import { number } from '../../ui/words.js';
import { Cautions } from './cautions.js';

/** In a larger plan, what is only created starts folded. */
const SMALL_PLAN = 5;

/** The window of a plan that the address names. */
export function usePlanPage(path: string, every: number) {
  const address = useAddress();
  const query = { text: address.get('text'), action: address.get('action'), offset: address.offset, limit: PAGE };
  return useLive<PlanPage>(path, query, { every });
}

/** `path` is that of the plan's page, and of its routes. */
export function PlanBody({ plan, path }: { plan: PlanPage; path: string }) {
  const asText = useAddress().get('as') === 'text';
  return (
    <>
      <Cautions plan={plan} />
      <nav className="tabs" aria-label="Forms of the plan">
        <Link to={path} aria-current={!asText && 'page'} preventScrollReset>
          By attribute
        </Link>
        <Link to={`${path}?as=text`} aria-current={asText && 'page'} preventScrollReset>
          As text
        </Link>
      </nav>
      {asText ? (
        <Lines title="Plan's text" path={`${path}/lines`} ifEmpty="It has no text." />
      ) : (
        <Changes plan={plan} />
      )}
    </>
  );
}

function Changes({ plan }: { plan: PlanPage }) {
  const address = useAddress();
  const [all, setAll] = useState<{ open?: boolean; times: number }>({ times: 0 });
  const counts = Object.entries(plan.counts);
  const outputs = plan.outputs.map(({ name, ...sides }) => ({ path: name, ...sides }));
  const startsOpen = ({ action }: PlanItem) => all.open ?? (action !== 'create' || plan.total <= SMALL_PLAN);
  return (
    <>
      {counts.length === 0 ? (
        <Empty icon={CircleCheck} title="No resource changes" text="The real resources match the spec." />
      ) : (
        <Card title="Changes" flush aside={<TextFilter name="text" label="Filter by address" />}>
          <div className="toolbar">
            {counts.map(([verb, count]) => (
              <Toggle key={verb} name="action" value={verb}>
                <StateIcon state={verb} /> {number(count)} to {verb}
              </Toggle>
            ))}
            <span className="aside">
              <Button kind="quiet" onPress={() => setAll({ open: true, times: all.times + 1 })}>
                Unfold all
              </Button>
              <Button kind="quiet" onPress={() => setAll({ open: false, times: all.times + 1 })}>
                Fold all
              </Button>
            </span>
          </div>
          {plan.total === 0 && <NoMatch what="change" clear={address.clear} />}
          {keyed(plan.items, (item) => `${all.times} ${startsOpen(item)} ${item.address}`).map(([key, item]) => (
            <Change key={key} item={item} startsOpen={startsOpen(item)} />
          ))}
          <Pager of="changes" window={plan} />
        </Card>
      )}
      {outputs.length > 0 && (
        <Card title="Outputs" flush>
          <Diff attributes={outputs} />
        </Card>
      )}
    </>
  );
}

function Change({
  item: { action, address, explanation, attributes },
  startsOpen,
}: {
  item: PlanItem;
  startsOpen: boolean;
}) {
  const [open, setOpen] = useState(startsOpen);
  return (
    <details className="change" open={open} onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary>
        <Badge state={action} />
        <span className="mono">{address}</span>
        <span className="muted">{explanation}</span>
      </summary>
      {open &&
        (attributes.length > 0 ? (
          <Diff attributes={attributes} />
        ) : (
          <p className="unfolded muted">No value changes.</p>
        ))}
    </details>
  );
}
