import type { AuditEntry } from '../../../model/audit.js';
import type { InstanceView } from '../../../service/views/types.js';
import { at, type Page } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { useNames } from '../../ui/address.js';
import { ApprovalsText } from '../../ui/approvals.js';
import { AuditTable } from '../../ui/audit-table.js';
import { LinkButton } from '../../ui/button.js';
import { Badge } from '../../ui/marks.js';
import { Notice } from '../../ui/notice.js';
import { Card, Screen } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { Time } from '../../ui/text.js';
import { useOverview } from '../instance/context.js';
import { Protected } from './cautions.js';
import { PlanBody, usePlanPage } from './changes.js';
import { Decision } from './decision.js';

/** Its address names one plan, whose content never changes. A newer plan has an address of its own. */
export function PlanScreen() {
  const { name, id: planId } = useNames();
  const path = at`/instances/${name}/plans/${planId}`;
  const live = usePlanPage(`${path}/changes`, PACE.never);
  const instance = useOverview(name).data;
  const pending = instance?.pendingPlan?.id === planId ? instance.pendingPlan : undefined;
  const trail = useLive<Page<AuditEntry>>(
    '/audit',
    { instance: name, planId, limit: 50 },
    { every: PACE.slow, version: JSON.stringify([pending, instance?.stateVersion]) },
  );
  const entries = trail.data?.items ?? [];
  return (
    <Screen
      title={`Plan of ${name}`}
      trail={[
        ['Fleet', '/fleet'],
        [name, at`/instances/${name}`],
      ]}
      badges={instance && (pending ? <Badge state="awaiting-approval" /> : <Badge {...fateOf(entries)} />)}
      about={
        <>
          <span className="mono">{planId}</span>
          {pending && (
            <>
              , asked for by {pending.by} <Time at={pending.at} />.{' '}
              {pending.approvals && <ApprovalsText approvals={pending.approvals} />}
            </>
          )}
          {entries[0]?.reason && (
            <p>
              <q>{entries[0].reason}</q>
            </p>
          )}
        </>
      }
      actions={instance && live.data && <Decision {...{ instance, planId }} plan={live.data} />}
    >
      {pending && instance?.heldByProtection && <Protected name={name} />}
      {instance && !pending && <Overtaken {...{ instance, entries }} />}
      <Loaded live={live}>{(plan) => <PlanBody {...{ plan, path }} />}</Loaded>
      {entries.length > 0 && (
        <Card title="Who asked and who answered" flush>
          <AuditTable entries={entries} ofOne />
        </Card>
      )}
    </Screen>
  );
}

const runIn = (entries: AuditEntry[]) => entries.findLast(({ stateVersion }) => stateVersion !== null);
const rejectionIn = (entries: AuditEntry[]) =>
  entries.find(({ action, result }) => action === 'reject' && result === 'succeeded');

function fateOf(entries: AuditEntry[]): { state: string; text?: string } {
  const result = runIn(entries)?.result;
  if (result) return { state: result === 'succeeded' ? 'applied' : result };
  return rejectionIn(entries) ? { state: 'cancelled', text: 'Rejected' } : { state: 'planned', text: 'Not pending' };
}

function Overtaken({ instance: { name, pendingPlan }, entries }: { instance: InstanceView; entries: AuditEntry[] }) {
  const [made, rejection] = [runIn(entries)?.stateVersion, rejectionIn(entries)];
  if (rejection)
    return (
      <Notice tone="idle" title={`${rejection.by} rejected this plan`}>
        {rejection.reason && <q>{rejection.reason}</q>}
      </Notice>
    );
  if (made) return <Notice tone="idle" title={`This plan was run, and made state version ${made}.`} />;
  if (!pendingPlan)
    return (
      <Notice
        tone="idle"
        title="This plan does not await approval."
        action={<LinkButton to={at`/instances/${name}`}>Go to {name}</LinkButton>}
      />
    );
  return (
    <Notice
      {...{ tone: 'warn', urgent: true, title: 'A newer plan has replaced this one, which can no longer be approved.' }}
      action={<LinkButton to={at`/instances/${name}/plans/${pendingPlan.id}`}>Read the new plan</LinkButton>}
    >
      <p>
        {pendingPlan.by} asked for it <Time at={pendingPlan.at} />: {pendingPlan.summary}.
      </p>
    </Notice>
  );
}
