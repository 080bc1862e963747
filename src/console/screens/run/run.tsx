import { useState } from 'react';
import { Link } from 'react-router';
import { formatDuration } from '../../../model/duration.js';
import type { GuardedRunView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { PACE, useLive } from '../../api/live.js';
import { useAddress, useNames } from '../../ui/address.js';
import { ApprovalsText } from '../../ui/approvals.js';
import { Button, WorkflowLink } from '../../ui/button.js';
import { Badge } from '../../ui/marks.js';
import { Notice } from '../../ui/notice.js';
import { Facts, Screen } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { Message, Time } from '../../ui/text.js';
import { counted } from '../../ui/words.js';
import { Controls } from './controls.js';
import { Cautions, Review } from './review.js';
import { commandOf } from './runs.js';
import { CELLS, Troubles, Waves } from './waves.js';

export function RunScreen() {
  const { id } = useNames();
  const address = useAddress();
  const [seen, setSeen] = useState<{ round: number; pace: keyof typeof PACE }>();
  const query = { wave: address.get('wave'), offset: address.offset, limit: CELLS };
  const live = useLive<GuardedRunView>(at`/runs/${id}/overview`, query, {
    every: PACE[seen?.pace ?? 'usual'],
    decisive: true,
  });
  const run = live.data;
  const round = run?.progress?.round ?? 0;
  const pace = run?.ended ? 'never' : run?.status === 'applying' ? 'running' : 'usual';
  if (run && seen?.pace !== pace) setSeen({ round: seen?.round ?? round, pace });
  const unread = Boolean(run?.awaitsApproval && seen && seen.round !== round);
  return (
    <Screen
      title={`Run ${id}`}
      trail={[['Runs', '/runs']]}
      badges={run && <Badge state={run.status} />}
      about={
        run && (
          <>
            <code>{commandOf(run)}</code>, by {run.by} <Time at={run.at} />
            {run.why && (
              <>
                : <q>{run.why}</q>
              </>
            )}
          </>
        )
      }
      actions={
        run && (
          <>
            <WorkflowLink url={run.workflowUrl} />
            <Controls {...{ run, unread }} />
          </>
        )
      }
    >
      {unread && (
        <Notice
          {...{ tone: 'warn', urgent: true, title: 'The run has put up a new review since you opened this page' }}
          action={<Button onPress={() => setSeen({ round, pace })}>I have read the new review</Button>}
        />
      )}
      <Loaded live={live}>{(loaded) => <Body run={loaded} />}</Loaded>
    </Screen>
  );
}

/** What is to be decided comes first, and once it is decided, how it goes. */
function Body({ run }: { run: GuardedRunView }) {
  const { id, review, reason, awaitsApproval, dryRun, troubles } = run;
  const decides = awaitsApproval || dryRun;
  const reviewed = review && (
    <>
      <Cautions {...{ id, review }} />
      <Review {...{ id, review }} />
    </>
  );
  return (
    <>
      {reason && (
        <Notice tone="bad" title="Why it ended">
          <Message text={reason} />
        </Notice>
      )}
      {awaitsApproval && (
        <Notice tone="wait" title="It awaits approval">
          <p>
            {review?.approvals ? (
              <ApprovalsText approvals={review.approvals} />
            ) : (
              'Read the review below, then approve or cancel the run.'
            )}
          </p>
        </Notice>
      )}
      <Guards run={run} />
      {troubles.count > 0 && <Troubles troubles={troubles} />}
      {decides && reviewed}
      <Waves run={run} />
      {!decides && reviewed}
    </>
  );
}

function Guards({ run: { instances, guards, progress, review, savedAs, reviewed, undoes } }: { run: GuardedRunView }) {
  const { verify, bakeMs, maxFailures, rollsBack } = guards;
  const link = (other: string | undefined) =>
    other && (
      <Link className="mono" to={at`/runs/${other}`}>
        {other}
      </Link>
    );
  return (
    <div className="card strip">
      <Facts
        rows={[
          ['Covers', counted(instances, 'instance')],
          ['Round', !!progress?.round && progress.round + 1],
          ['Health', verify ? 'Checked after each apply' : 'Not checked'],
          ['Bake time', bakeMs ? `${formatDuration(bakeMs)} a wave` : 'None'],
          ['Failures allowed', maxFailures === null ? 'Any' : String(maxFailures)],
          ['With more failures', maxFailures !== null && (rollsBack ? 'Roll back' : 'Stop')],
          ['Approved by', review?.approvals?.approvedBy.join(' and ')],
          ['Saved as', savedAs],
          ['Applies the review', link(reviewed)],
          ['Undoes', link(undoes)],
        ]}
      />
    </div>
  );
}
