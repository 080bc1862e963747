// What a person can ask of one instance. None gives consent: a plan that changes something waits on its own page.

import { CalendarPlus, CircleStop, FileText, RefreshCw, Trash2, Undo2 } from 'lucide-react';
import type { ComponentProps } from 'react';
import { useNavigate } from 'react-router';
import { parseDuration } from '../../../model/duration.js';
import { invalid } from '../../../model/errors.js';
import type { InstanceRefusals, InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { Action } from '../../ui/action.js';
import { Choice, Field, type Form } from '../../ui/field.js';
import { Notice } from '../../ui/notice.js';
import { fromNow } from '../../ui/words.js';

export interface Subject {
  name: string;
  refusals: InstanceRefusals;
  /** The id of the plan that awaits approval. */
  pending: string | undefined;
}

export const subjectOf = ({ name, refusals, pendingPlan }: InstanceView): Subject => ({
  name,
  refusals,
  pending: pendingPlan?.id,
});

type OperationProps = Omit<ComponentProps<typeof Action>, 'command' | 'onDone'> & {
  name: string;
  /** The last part of its route. */
  verb: string;
  body?(form: Form): object;
};

/** Hands an operation to its workflow, and then shows it as it runs. */
export function Operation({ name, verb, body, ...action }: OperationProps) {
  const navigate = useNavigate();
  return (
    <Action<{ operationId: string }>
      {...action}
      command={(form) => ({ path: at`/instances/${name}/${verb}`, body: { ...body?.(form), detach: true } })}
      onDone={({ operationId }) => navigate(at`/instances/${name}/operations/${operationId}`, { state: 'submitted' })}
    />
  );
}

export function EndsPending({ subject: { pending }, how }: { subject: Subject; how: string }) {
  return (
    pending && <Notice tone="warn" title={`${how} plan ${pending}, which awaits approval, and ends its approvals.`} />
  );
}

export function PlanButton({ subject, label = 'Plan' }: { subject: Subject; label?: string }) {
  const { name, refusals } = subject;
  return (
    <Operation
      {...{ name, label }}
      verb="plan"
      icon={FileText}
      title={`Plan ${name}`}
      confirm="Make a plan"
      refusal={refusals.plan}
    >
      <p>It compares the stored spec with the real resources. Nothing changes until someone approves the plan.</p>
      <EndsPending subject={subject} how="This replaces" />
    </Operation>
  );
}

export function RefreshButton({ subject, label = 'Refresh' }: { subject: Subject; label?: string }) {
  const { name, refusals } = subject;
  return (
    <Operation
      {...{ name, label }}
      verb="refresh"
      icon={RefreshCw}
      title={`Refresh ${name}`}
      confirm="Refresh now"
      refusal={refusals.refresh}
    >
      <p>It reads the real resources into the state, runs the checks, and reports drift. It changes no resource.</p>
      <EndsPending subject={subject} how="If the state changes, that ends" />
    </Operation>
  );
}

/** It always names its version, since a rollback to "the one before" is undone by a second one. */
export function RollbackButton({ subject, to }: { subject: Subject; to: number }) {
  const { name, refusals } = subject;
  return (
    <Operation
      {...{ name, verb: 'rollback', icon: Undo2, confirm: 'Plan the rollback', refusal: refusals.rollback }}
      label={`Roll back to ${to}`}
      title={`Roll ${name} back to version ${to}`}
      body={() => ({ to })}
    >
      <p>
        It plans that version's spec against today's state. If a resource would change, the plan waits for approval.
        Otherwise that spec is stored, unless the instance needs approvals.
      </p>
      <EndsPending subject={subject} how="This replaces" />
    </Operation>
  );
}

export function DestroyButton({ subject }: { subject: Subject }) {
  const { name, refusals } = subject;
  return (
    <Operation
      name={name}
      verb="destroy"
      label="Destroy"
      icon={Trash2}
      title={`Destroy ${name}`}
      confirm="Plan the destroy"
      refusal={refusals.destroy}
    >
      <p>
        It makes a plan that names each resource to delete. None is deleted until someone approves that plan. An
        instance whose state is empty is marked destroyed at once.
      </p>
      <EndsPending subject={subject} how="This replaces" />
    </Operation>
  );
}

/** It names its operation, so it never stops one that has begun since. */
export function CancelButton({ subject: { name, refusals }, operationId }: { subject: Subject; operationId: string }) {
  return (
    <Action
      key={operationId}
      {...{ label: 'Cancel', icon: CircleStop, title: `Stop this operation of ${name}`, confirm: 'Stop it' }}
      refusal={refusals.cancel}
      command={({ how }) => ({ path: at`/instances/${name}/cancel`, body: { operationId, force: how === 'force' } })}
    >
      <Choice
        name="how"
        value="ask"
        defaultChecked
        label="Ask the engine to stop"
        hint="What it has finished is kept in the state."
      />
      <Choice
        name="how"
        value="force"
        label="Kill the engine"
        hint="Changes under way are left in doubt, and need a recovery."
      />
    </Action>
  );
}

/** The time counts from now, so one that would bring the destroy nearer is refused. */
export function ExtendButton({ subject: { name, refusals }, expiresAt }: { subject: Subject; expiresAt: string }) {
  const command = ({ ttl = '' }: Form) => {
    const ttlMs = ttl === 'none' ? null : parseDuration(ttl, 'time to live');
    if (ttlMs && Date.now() + ttlMs <= Date.parse(expiresAt))
      throw invalid(
        `That would end it sooner than its present expiry, ${fromNow(expiresAt, Date.now())}. Give a longer time.`,
      );
    return { path: at`/instances/${name}/set`, body: { settings: { ttlMs } } };
  };
  return (
    <Action
      {...{ label: 'Extend', icon: CalendarPlus, title: `Let ${name} live longer`, confirm: 'Set the time to live' }}
      {...{ command, refusal: refusals.set }}
    >
      <Field
        name="ttl"
        label="Time to live, from now"
        hint="Such as `12h` or `7d`, or `none` to keep it for good."
        defaultValue="7d"
        required
      />
    </Action>
  );
}
