import { Clock, EyeOff, GitCompareArrows, HeartCrack, LoaderCircle, Lock, Zap } from 'lucide-react';
import { describeCheck } from '../../../model/changes.js';
import { nounOf } from '../../../model/operation-kinds.js';
import type { InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { ApprovalsText } from '../../ui/approvals.js';
import { LinkButton } from '../../ui/button.js';
import { Notice } from '../../ui/notice.js';
import { Message, Prose, Time } from '../../ui/text.js';
import { counted, sentenceCase } from '../../ui/words.js';
import { CancelButton, ExtendButton, PlanButton, RefreshButton, subjectOf } from './commands.js';
import { Doubts, RecoverButton, SettleButton } from './recover.js';

/** All that is under way or amiss, each with its next step. */
export function Standing({ instance }: { instance: InstanceView }) {
  const { name, status, damage, operation, interruption, doubts, pendingPlan, failure } = instance;
  const { drift, failingChecks, checkedOutBy, outOfDate, expiresAt } = instance;
  const subject = subjectOf(instance);
  return (
    <>
      {damage && (
        <Notice
          tone="bad"
          title="Part of it cannot be read"
          action={status === 'damaged' && <RecoverButton instance={instance} />}
        >
          <Message text={damage} />
        </Notice>
      )}
      {operation && (
        <Notice
          {...{ tone: 'busy', icon: LoaderCircle, title: `${sentenceCase(nounOf(operation.kind))} under way` }}
          action={
            <>
              <LinkButton kind="primary" to={at`/instances/${name}/operations/${operation.id}`}>
                Watch
              </LinkButton>
              <CancelButton subject={subject} operationId={operation.id} />
            </>
          }
        >
          <p>
            Begun by {operation.by} <Time at={operation.since} />.{' '}
            {operation.waitingFor && <Prose text={`It waits for ${operation.waitingFor}.`} />}
          </p>
        </Notice>
      )}
      {interruption && (
        <Notice
          tone="bad"
          icon={Zap}
          title="Its last change was cut off"
          action={!operation && <RecoverButton instance={instance} />}
        >
          <Message text={`Why: ${interruption.reason.replace(/\.?$/, '.')}`} />
          {interruption.doubts.length > 0 ? (
            <Doubts doubts={interruption.doubts} />
          ) : (
            <p>In doubt: {instance.inDoubt.join(', ') || 'nothing'}.</p>
          )}
        </Notice>
      )}
      {!interruption && !operation && doubts.length > 0 && (
        <Notice
          tone="warn"
          icon={Zap}
          title="An earlier change was cut short"
          action={<SettleButton instance={instance} />}
        >
          <Doubts doubts={doubts} />
        </Notice>
      )}
      {status === 'forgotten' && (
        <Notice tone="idle" icon={EyeOff} title="It is no longer managed">
          <Message
            text={`This is its last state, which may be out of date. To take it back, run \`tempeh adopt ${name}\`.`}
          />
        </Notice>
      )}
      {pendingPlan && (
        <Notice
          {...{ tone: 'wait', title: `A plan awaits approval: ${pendingPlan.summary}` }}
          action={
            <LinkButton kind="primary" to={at`/instances/${name}/plans/${pendingPlan.id}`}>
              Review the plan
            </LinkButton>
          }
        >
          <p>
            Asked for by {pendingPlan.by} <Time at={pendingPlan.at} />.{' '}
            {pendingPlan.approvals && <ApprovalsText approvals={pendingPlan.approvals} />}
          </p>
        </Notice>
      )}
      {failure && !interruption && (
        <Notice
          tone="bad"
          title="It has failed"
          action={<LinkButton to={at`/instances/${name}/logs`}>See the logs</LinkButton>}
        >
          <Message text={failure.message} />
        </Notice>
      )}
      {drift.length > 0 && (
        <Notice
          {...{
            tone: 'warn',
            icon: GitCompareArrows,
            title: `${counted(drift.length, 'resource')} changed outside Tempeh`,
          }}
          action={!pendingPlan && <PlanButton subject={subject} label="Plan the repair" />}
        />
      )}
      {failingChecks.length > 0 && (
        <Notice
          tone="warn"
          icon={HeartCrack}
          title="Its checks fail"
          action={<RefreshButton subject={subject} label="Check again" />}
        >
          {failingChecks.map((check) => (
            <p key={check.address}>{describeCheck(check)}</p>
          ))}
        </Notice>
      )}
      {checkedOutBy && (
        <Notice tone="wait" icon={Lock} title={`Its state is checked out by ${checkedOutBy}`}>
          <Message
            text={`Check it in with \`tempeh state push ${name} FILE\`, or give that up with \`tempeh cancel ${name}\`.`}
          />
        </Notice>
      )}
      {outOfDate.length > 0 && (
        <Notice tone="warn" title="It is out of date">
          <Message
            text={`${outOfDate.join(', ')} changed since its last apply. Run \`tempeh up\` with its manifest.`}
          />
        </Notice>
      )}
      {expiresAt && !['destroyed', 'forgotten'].includes(status) && (
        <Notice
          tone="idle"
          icon={Clock}
          title="It has a time to live"
          action={<ExtendButton {...{ subject, expiresAt }} />}
        >
          <p>
            Expiry: <Time at={expiresAt} />. {afterExpiry(instance)}
          </p>
        </Notice>
      )}
    </>
  );
}

function afterExpiry({ protect, dependants, expiresAt }: InstanceView): string {
  if (protect) return 'Only its protection keeps it after that.';
  if (dependants.length > 0) return 'It is destroyed after that, once no instance depends on it.';
  return Date.parse(expiresAt ?? '') > Date.now()
    ? 'It is then destroyed.'
    : 'Its destroy is due, and may begin at any time.';
}
