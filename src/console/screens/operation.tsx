import { useState } from 'react';
import { useLocation } from 'react-router';
import { nounOf } from '../../model/operation-kinds.js';
import type { InstanceView, OperationView, ResourceProgress } from '../../service/views/types.js';
import { at } from '../api/http.js';
import { PACE, useLive } from '../api/live.js';
import { useAddress, useNames } from '../ui/address.js';
import { ApprovalsText } from '../ui/approvals.js';
import { LinkButton, WorkflowLink } from '../ui/button.js';
import { Bar, Tally } from '../ui/counts.js';
import { Lines } from '../ui/lines.js';
import { Badge, ResultBadge } from '../ui/marks.js';
import { Notice } from '../ui/notice.js';
import { Pager } from '../ui/pager.js';
import { Card, Screen } from '../ui/screen.js';
import { Loaded } from '../ui/states.js';
import { type Column, Table } from '../ui/table.js';
import { Message, Prose } from '../ui/text.js';
import { counted, sentenceCase } from '../ui/words.js';
import { CancelButton, subjectOf } from './instance/commands.js';
import { useOverview } from './instance/context.js';

const ROWS = 10;

const COLUMNS: Column<ResourceProgress>[] = [
  { header: 'Resource', width: 'wide', cell: ({ address }) => <span className="mono">{address}</span> },
  { header: 'Change', width: 'tight', cell: ({ action }) => sentenceCase(action) },
  { header: 'Progress', width: 'tight', cell: ({ phase }) => <Badge state={phase} /> },
  { header: 'Took', width: 'tight', cell: ({ seconds }) => seconds !== null && `${seconds} s` },
];

/** It is read quickly while it runs or is known to be queued, and no more once it has ended. */
export function useProgress(name: string, id: string, offset = 0, submitted = false) {
  const [state, setState] = useState<OperationView['state']>();
  const pace =
    state === 'unseen' && !submitted ? 'usual' : ['unseen', 'running', undefined].includes(state) ? 'running' : 'never';
  const live = useLive<OperationView>(
    at`/instances/${name}/operations/${id}/progress`,
    { offset, limit: ROWS },
    { every: PACE[pace], decisive: true },
  );
  if (live.data && live.data.state !== state) setState(live.data.state);
  return live;
}

export const hasFailed = ({ state }: OperationView): boolean => ['failed', 'cancelled', 'interrupted'].includes(state);

export function OperationLog(props: { title: string; name: string; id: string; operation: OperationView }) {
  const { title, name, id, operation } = props;
  if (operation.state === 'unseen') return null;
  const growing = operation.state === 'running';
  const ifEmpty = growing ? 'Nothing yet. Lines show here as they are written.' : 'It wrote no log.';
  return <Lines {...{ title, growing, ifEmpty }} fromEnd path={at`/instances/${name}/operations/${id}/lines`} />;
}

export function OperationScreen() {
  const { name, id } = useNames();
  const submitted = useLocation().state === 'submitted';
  const live = useProgress(name, id, useAddress().offset, submitted);
  const operation = live.data;
  const { data: instance, isStale } = useOverview(name, operation?.state);
  const isQueued = submitted && operation?.state === 'unseen';
  return (
    <Screen
      title={operation?.kind ? `${sentenceCase(nounOf(operation.kind))} of ${name}` : `An operation of ${name}`}
      trail={[
        ['Fleet', '/fleet'],
        [name, at`/instances/${name}`],
      ]}
      badges={
        operation &&
        (operation.state === 'unseen' ? (
          <Badge state="queued" text={isQueued ? 'Queued' : 'Not under way'} />
        ) : (
          <ResultBadge state={operation.state} />
        ))
      }
      about={
        <>
          <span className="mono">{id}</span>
          {operation?.by && `, by ${operation.by}`}
        </>
      }
      actions={
        instance && (
          <>
            {(isQueued || operation?.state === 'running') && (
              <CancelButton subject={subjectOf(instance)} operationId={id} />
            )}
            <WorkflowLink url={instance.workflowUrl} />
          </>
        )
      }
    >
      <Loaded live={live}>
        {(loaded) => (
          <>
            <Outcome operation={loaded} instance={isStale ? undefined : instance} {...{ name, isQueued }} />
            {loaded.total > 0 && (
              <Card title="Resources" flush aside={<Tally counts={loaded.phases} />}>
                <Bar counts={loaded.phases} />
                <Table dense label="Each resource's progress" columns={COLUMNS} rows={loaded.items} />
                <Pager of="resources" window={loaded} size={ROWS} />
              </Card>
            )}
            <OperationLog title="Log" {...{ name, id }} operation={loaded} />
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Outcome(props: {
  name: string;
  operation: OperationView;
  instance: InstanceView | undefined;
  isQueued: boolean;
}) {
  const { name, operation, instance, isQueued } = props;
  const { state, kind, message, waitingFor, planId, stateVersion, drifted } = operation;
  const back = <LinkButton to={at`/instances/${name}`}>Go to {name}</LinkButton>;
  if (state === 'unseen') {
    const title = isQueued ? 'It waits for its turn' : 'It has not begun, or `tempeh gc` has removed its log';
    return (
      <Notice tone="idle" title={title} action={back}>
        <p>An instance runs one operation at a time, and needs a worker.</p>
      </Notice>
    );
  }
  if (state === 'running') return waitingFor && <Notice tone="warn" title={`It waits for ${waitingFor}.`} />;
  if (hasFailed(operation)) {
    return (
      <Notice tone="bad" urgent title="It did not succeed" action={back}>
        <Message text={message ?? ''} />
      </Notice>
    );
  }
  // Only the instance can tell whether its plan still waits.
  if (planId && !instance) return null;
  const pending = instance?.pendingPlan;
  if (pending && pending.id === planId) {
    const review = (
      <LinkButton kind="primary" to={at`/instances/${name}/plans/${planId}`}>
        Review the plan
      </LinkButton>
    );
    return (
      <Notice tone="wait" title={`Its plan awaits approval: ${pending.summary}`} action={review}>
        <p>Nothing has changed yet. {pending.approvals && <ApprovalsText approvals={pending.approvals} />}</p>
      </Notice>
    );
  }
  if (state === 'awaiting-approval' || kind === 'plan')
    return <Notice tone="idle" title="It changed no resource, and has left no plan that still waits." action={back} />;
  return (
    <Notice
      tone={drifted > 0 || state === 'skipped' ? 'warn' : 'good'}
      title={state === 'skipped' ? 'It was skipped' : 'It has succeeded'}
      action={back}
    >
      <p>
        {drifted > 0 && `It found drift in ${counted(drifted, 'resource')}. `}
        {stateVersion ? `It made state version ${stateVersion}. ` : 'The state is as it was. '}
        {message && <Prose text={message} />}
      </p>
    </Notice>
  );
}
