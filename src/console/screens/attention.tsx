import {
  CircleCheck,
  CircleX,
  Clock,
  GitCompareArrows,
  HeartCrack,
  Hourglass,
  type LucideIcon,
  UserCheck,
  Zap,
} from 'lucide-react';
import { Link } from 'react-router';
import type { AttentionView, ConcernKind } from '../../service/views/types.js';
import { at } from '../api/http.js';
import { useLive } from '../api/live.js';
import { useAddress } from '../ui/address.js';
import { ApprovalsText } from '../ui/approvals.js';
import { LinkButton } from '../ui/button.js';
import { ChangeBadges } from '../ui/counts.js';
import { Toggle } from '../ui/filters.js';
import type { Tone } from '../ui/marks.js';
import { PAGE, Pager } from '../ui/pager.js';
import { Screen } from '../ui/screen.js';
import { Empty, Loaded, NoInstances, NoMatch } from '../ui/states.js';
import { AsOf, InstanceLink, Labels, Prose, Time } from '../ui/text.js';
import { counted, number } from '../ui/words.js';
import { ExtendButton, PlanButton, RefreshButton } from './instance/commands.js';

type Item = AttentionView['items'][number];

const KINDS: Record<ConcernKind, [label: string, Tone, LucideIcon]> = {
  doubt: ['In doubt', 'bad', Zap],
  approval: ['To approve', 'wait', UserCheck],
  failure: ['Failed', 'bad', CircleX],
  drift: ['Drifted', 'warn', GitCompareArrows],
  checks: ['Failing checks', 'warn', HeartCrack],
  expiry: ['Expiring', 'warn', Clock],
  stalled: ['Held up', 'busy', Hourglass],
};

export function AttentionScreen() {
  const address = useAddress();
  const kind = address.get('kind');
  const live = useLive<AttentionView>('/attention', { kind, offset: address.offset, limit: PAGE });
  return (
    <Screen
      title="Attention"
      about={
        !!live.data?.fleet && (
          <>
            What waits for a person, among {counted(live.data.fleet, 'instance')}
            <AsOf time={live.data.asOf} />.
          </>
        )
      }
    >
      <Loaded live={live}>
        {(view) => {
          const isCalm = Object.keys(view.counts).length === 0;
          if (isCalm && view.fleet === 0) return <NoInstances />;
          if (isCalm) {
            return (
              <Empty
                icon={CircleCheck}
                title="Nothing needs you"
                text="Plans to approve, drift and failures show here by themselves."
              >
                <LinkButton to="/fleet">See the fleet</LinkButton>
              </Empty>
            );
          }
          return (
            <>
              <Tiles counts={view.counts} />
              <div className="card flush">
                {view.total === 0 && <NoMatch what="item" clear={address.clear} />}
                <ul aria-label="What waits">
                  {view.items.map((item) => (
                    <Row key={`${item.kind} ${item.instance} ${item.run}`} item={item} />
                  ))}
                </ul>
                <Pager of="items" window={view} />
              </div>
            </>
          );
        }}
      </Loaded>
    </Screen>
  );
}

function Tiles({ counts }: Pick<AttentionView, 'counts'>) {
  return (
    <div className="tiles">
      {Object.entries(KINDS).map(([kind, [label, tone, Icon]]) => {
        const count = counts[kind as ConcernKind] ?? 0;
        return (
          <Toggle key={kind} name="kind" value={kind} className={`tile ${count > 0 ? tone : 'idle zero'}`}>
            <span>
              <Icon aria-hidden className="mark" /> {label}
            </span>
            <strong>{number(count)}</strong>
          </Toggle>
        );
      })}
    </div>
  );
}

function Row({ item }: { item: Item }) {
  const { kind, instance, run, labels, text, counts, approvals, by } = item;
  const [label, tone, Icon] = KINDS[kind];
  return (
    <li className="concern">
      <span className={`badge ${tone}`}>
        <Icon aria-hidden /> {label}
      </span>
      <div className="said">
        <div className="title">
          {instance ? (
            <InstanceLink name={instance} />
          ) : (
            <Link className="name" to={at`/runs/${run ?? ''}`}>
              Run {run}
            </Link>
          )}
          <Labels labels={labels} />
        </div>
        {counts ? (
          <ChangeBadges counts={counts} />
        ) : (
          <p>
            <Prose text={text} />
          </p>
        )}
        <small>
          {item.at && (
            <>
              <Time at={item.at} />
              {by && `, by ${by}`}
            </>
          )}
          {approvals && (
            <>
              . <ApprovalsText approvals={approvals} />
            </>
          )}
        </small>
      </div>
      <NextStep item={item} />
    </li>
  );
}

function NextStep({
  item: { kind, instance: name = '', run, planId, operationId, refusals, at: time },
}: {
  item: Item;
}) {
  const page = at`/instances/${name}`;
  if (run || !refusals) {
    const waits = kind === 'approval';
    return (
      <LinkButton kind={waits ? 'primary' : 'plain'} to={at`/runs/${run ?? ''}`}>
        {waits ? 'Review the run' : 'Open the run'}
      </LinkButton>
    );
  }
  const subject = { name, refusals, pending: planId };
  switch (kind) {
    case 'approval':
      return (
        <LinkButton kind="primary" to={page + at`/plans/${planId ?? ''}`}>
          Review the plan
        </LinkButton>
      );
    case 'doubt':
      return (
        <LinkButton kind="primary" to={page}>
          Settle it
        </LinkButton>
      );
    case 'failure':
      return <LinkButton to={page + (operationId ? at`/operations/${operationId}` : '/logs')}>Read the log</LinkButton>;
    case 'drift':
      return planId ? (
        <LinkButton to={page}>See the drift</LinkButton>
      ) : (
        <PlanButton subject={subject} label="Plan the repair" />
      );
    case 'checks':
      return <RefreshButton subject={subject} label="Check again" />;
    case 'expiry':
      return <ExtendButton subject={subject} expiresAt={time ?? ''} />;
    case 'stalled':
      return <LinkButton to={page}>See why</LinkButton>;
  }
}
