import { Check, X } from 'lucide-react';
import { useNavigate } from 'react-router';
import type { InstanceView, PlanPage } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { Action } from '../../ui/action.js';
import { ChangeBadges } from '../../ui/counts.js';
import { Effects } from '../../ui/effects.js';
import { Notice } from '../../ui/notice.js';
import { Operation } from '../instance/commands.js';
import { Notes, Protected } from './cautions.js';

/** Both name the plan that is on the screen, so neither can reach one that has taken its place. */
export function Decision({ instance, planId, plan }: { instance: InstanceView; planId: string; plan: PlanPage }) {
  const { name, pendingPlan, refusals } = instance;
  const navigate = useNavigate();
  const lapse =
    pendingPlan?.id !== planId &&
    (pendingPlan ? 'A newer plan has replaced this one.' : 'This plan does not await approval.');
  const isLast = (pendingPlan?.approvals?.missing ?? 0) <= 1;
  const { harsh, destroy, counts } = plan;
  return (
    <>
      <Action
        {...{ label: 'Reject', icon: X, title: `Reject this plan of ${name}`, confirm: 'Reject the plan' }}
        refusal={lapse || refusals.reject}
        command={() => ({ path: at`/instances/${name}/reject`, body: { planId } })}
        onDone={() => navigate(at`/instances/${name}`)}
      >
        <p>It is dropped, with any approvals that it has. No resource changes.</p>
      </Action>
      <Operation
        {...{ name, verb: 'approve', label: 'Approve', kind: 'primary', icon: Check, grave: harsh.count > 0 }}
        title={destroy ? `Destroy ${name}?` : `Approve this plan of ${name}?`}
        confirm={isLast ? `Approve and ${destroy ? 'destroy' : 'apply'}` : 'Give my approval'}
        refusal={lapse || refusals.approve}
        body={() => ({ planId })}
      >
        <ChangeBadges counts={counts} />
        {instance.heldByProtection && <Protected name={name} />}
        {harsh.count > 0 && (
          <Notice tone="bad" title="This may not be reversible">
            <Effects few={harsh} rest="The plan lists them first." />
          </Notice>
        )}
        <Notes notes={plan.notes} />
        {plan.shortened > 0 && (
          <Notice tone="warn" title="Some of its values are too long for the diff. Read the plan as text too." />
        )}
        <p>
          {isLast ? 'It is applied at once.' : 'It is applied once it has all its approvals, which may be at once.'}
        </p>
      </Operation>
    </>
  );
}
