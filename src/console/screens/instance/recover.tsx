import { LifeBuoy } from 'lucide-react';
import { type Doubt, mayBeUnrecorded, needsDecision } from '../../../model/doubt.js';
import { REDACTED } from '../../../model/secrets.js';
import { describePlanned } from '../../../model/unsettled.js';
import type { InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { Action } from '../../ui/action.js';
import { Effects } from '../../ui/effects.js';
import { Choice, Field, type Form } from '../../ui/field.js';
import { keyed } from '../../ui/keys.js';
import { Badge } from '../../ui/marks.js';
import { Notice } from '../../ui/notice.js';
import { EndsPending, Operation, subjectOf } from './commands.js';

function importsIn(form: Form, doubts: Doubt[]) {
  const imports = doubts.flatMap(({ address }, index) => (form[index] ? { address, id: form[index] } : []));
  return imports.length > 0 ? { input: { options: { imports } }, files: {} } : undefined;
}

/** For what a cancel has cut short. That leaves no interruption to recover, and the next plan settles it. */
export function SettleButton({ instance }: { instance: InstanceView }) {
  const { name, doubts, refusals } = instance;
  return (
    <Operation
      key={JSON.stringify(doubts)}
      {...{ name, verb: 'plan', label: 'Settle it', icon: LifeBuoy, title: `Settle what is in doubt in ${name}` }}
      {...{ confirm: 'Make a plan', refusal: refusals.plan }}
      body={(form) => ({ upload: importsIn(form, doubts) })}
    >
      <p>It makes a plan that imports what has an id here, and creates the rest. That plan waits for approval.</p>
      <Doubts doubts={doubts} asksForIds />
      <EndsPending subject={subjectOf(instance)} how="This replaces" />
    </Operation>
  );
}

export function RecoverButton({ instance }: { instance: InstanceView }) {
  const { name, status, interruption, unfinished, refusals } = instance;
  const looks = {
    label: 'Recover',
    kind: 'primary',
    icon: LifeBuoy,
    title: `Recover ${name}`,
    refusal: refusals.recover,
  } as const;
  if (status === 'damaged') {
    return (
      <Action {...looks} confirm="Write its record anew" command={() => ({ path: at`/instances/${name}/repair` })}>
        <p>
          Its record is written anew from its workflow's copy. Failing that it is rebuilt from the state versions, with
          no setting but protection. No resource changes.
        </p>
      </Action>
    );
  }
  const doubts = interruption?.doubts ?? [];
  const decides = doubts.some(needsDecision);
  const body = (form: Form) => {
    const upload = importsIn(form, doubts);
    const decision = form.how === 'dismiss' ? { doubt: 'dismiss' } : { doubt: decides ? 'retry' : undefined, upload };
    return { ...decision, interruptedAt: interruption?.at };
  };
  return (
    // A decision belongs to the doubts that were shown.
    <Operation
      key={JSON.stringify(interruption)}
      {...looks}
      {...{ name, body }}
      verb="recover"
      confirm="Recover it"
      grave={decides || !!unfinished?.count}
    >
      <EndsPending subject={subjectOf(instance)} how="Either choice drops" />
      <Doubts doubts={doubts} asksForIds />
      {unfinished && unfinished.count > 0 && (
        <Notice tone="bad" title="Of these, it does what is left">
          <Effects few={unfinished} rest="Its plan has them all." />
        </Notice>
      )}
      <Choice
        {...{ name: 'how', value: 'finish', required: true, defaultChecked: !decides }}
        label={decides ? 'Finish it: import what has an id, and do the rest again' : 'Finish it'}
        hint="It goes on with the approved plan. Anything more waits for approval."
      />
      <Choice
        name="how"
        value="dismiss"
        label="Leave it unfinished"
        hint="No resource changes, and nothing is imported."
      />
    </Operation>
  );
}

function adviceOn({ action, provisioner, recorded }: Doubt): string {
  if (recorded) return 'It exists, but its provisioner did not finish. Finishing replaces it.';
  if (action === 'invoke') return 'It may have run, in part or in full. Finishing invokes it again.';
  const again = provisioner ? ' Its provisioner may have run, and finishing runs it again.' : '';
  if (action === 'update' || action === 'delete') return again || 'Nothing to check: the next plan reads it again.';
  return `The new object may exist outside the state. Look for it first.${again}`;
}

export function Doubts({ doubts, asksForIds }: { doubts: Doubt[]; asksForIds?: boolean }) {
  return (
    <ul className="effects">
      {keyed(doubts, ({ address }) => address).map(([key, doubt], index) => (
        <li key={key}>
          <Badge state={doubt.action} />
          <div className="said">
            <span className="mono">{doubt.address}</span>
            <small>{adviceOn(doubt)}</small>
            {doubt.planned && <small>Planned with {describePlanned(doubt)}</small>}
            {asksForIds && mayBeUnrecorded(doubt) && <IdField {...{ doubt, index }} />}
          </div>
        </li>
      ))}
    </ul>
  );
}

function IdField({ doubt: { address }, index }: { doubt: Doubt; index: number }) {
  if (address.includes(REDACTED))
    return <small>Its address holds a secret, so only the command line can import it.</small>;
  return (
    <Field
      name={String(index)}
      label={`The id of ${address}, if it exists`}
      hint="The object is updated to the planned values, so a wrong id overwrites another."
    />
  );
}
