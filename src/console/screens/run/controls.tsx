import { Check, CircleStop, Pause, Play, Undo2 } from 'lucide-react';
import { useNavigate } from 'react-router';
import type { GuardedRunView, ReviewView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { Action } from '../../ui/action.js';
import { Notice } from '../../ui/notice.js';
import { counted } from '../../ui/words.js';
import { Harsh, Settings } from './review.js';

/** `unread` says that its review is not the one that was on the screen at first. */
export function Controls({ run, unread }: { run: GuardedRunView; unread: boolean }) {
  const { id, ended, progress, review, refusals, awaitsApproval, dryRun } = run;
  if (ended)
    return !dryRun && ['up', 'rollout'].includes(run.kind) && run.status !== 'rolled-back' && <Undo run={run} />;
  const steer = (verb: string) => ({ refusal: refusals.steer, command: () => ({ path: at`/runs/${id}/${verb}` }) });
  if (progress?.cancelled) return null;
  return (
    <>
      {progress?.paused ? (
        <Action
          key="resume"
          {...steer('resume')}
          refusal={refusals.resume}
          label="Resume"
          icon={Play}
          title="Resume this run"
          confirm="Resume the run"
        >
          <p>It goes on with what was approved.</p>
        </Action>
      ) : (
        <Action
          key="pause"
          {...steer('pause')}
          label="Pause"
          icon={Pause}
          title="Pause this run"
          confirm="Pause the run"
        >
          <p>No more instances start until it is resumed. Those under way finish.</p>
        </Action>
      )}
      <Action {...steer('cancel')} label="Cancel" icon={CircleStop} title="Cancel this run" confirm="Cancel the run">
        <p>No more instances start, and the run ends. Applies under way finish, and nothing is rolled back.</p>
      </Action>
      {awaitsApproval && review && <Approve key={progress?.round} {...{ run, review, unread }} />}
    </>
  );
}

/** It names the round that is on the screen. */
function Approve({ run, review, unread }: { run: GuardedRunView; review: ReviewView; unread: boolean }) {
  const { id, progress, refusals } = run;
  const { changes, restated, settings } = review;
  const destroys = run.kind === 'down';
  return (
    <Action
      {...{
        label: 'Approve',
        kind: 'primary',
        icon: Check,
        title: destroys ? `Destroy ${counted(changes, 'instance')}?` : 'Approve this run?',
        grave: review.harsh.count + settings.count > 0,
      }}
      confirm={
        (review.approvals?.missing ?? 0) > 1 ? 'Give my approval' : `Approve and ${destroys ? 'destroy' : 'start'}`
      }
      refusal={refusals.approve ?? (unread ? 'The run has put up a new review. Read it first.' : null)}
      command={() => ({ path: at`/runs/${id}/approve`, body: { round: progress?.round } })}
    >
      <p>
        It {destroys ? 'deletes all' : 'changes'} resources of {counted(changes, 'instance')}.
        {restated.count > 0 && ` It stores a new spec or settings for ${counted(restated.count, 'other instance')}.`}
        {review.protected.count > 0 &&
          ` Protection holds back ${counted(review.protected.count, 'instance')}, for an approval of its own.`}
        {review.deferred.count > 0 &&
          ' What cannot be planned yet is planned later, and asked about if it does more than create.'}
      </p>
      <Settings {...{ id, review }} />
      {review.harsh.count > 0 && (
        <Notice tone="bad" title="This may not be reversible">
          <Harsh {...{ id, review }} />
        </Notice>
      )}
    </Action>
  );
}

function Undo({ run: { id, refusals } }: { run: GuardedRunView }) {
  const navigate = useNavigate();
  const body = { request: { undoes: { id, input: {} } }, awaitApproval: true, detach: true, events: true };
  return (
    <Action<{ id: string }>
      {...{ label: 'Undo', icon: Undo2, title: 'Undo this run', confirm: 'Plan the undo', refusal: refusals.steer }}
      command={() => ({ path: '/undo', body, until: 'started' })}
      onDone={(started) => navigate(at`/runs/${started.id}`)}
    >
      <p>
        A new run plans the way back to each changed instance's earlier spec. It changes no resource until it is
        approved.
      </p>
      <p>
        Any other run of these instances that is not approved yet is cancelled at once, with the approvals that it has.
      </p>
    </Action>
  );
}
