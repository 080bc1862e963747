import { Dialog } from '@base-ui/react/dialog';
import { type ReactNode, type SyntheticEvent, useRef, useState } from 'react';
import { LIMITS } from '../../model/limits.js';
import { useCommand } from '../api/command.js';
import type { Command } from '../api/http.js';
import { Button, type Looks } from './button.js';
import { Field, type Form, formOf } from './field.js';
import { Notice } from './notice.js';

interface Question<Answer> {
  title: string;
  /** The words on the button that goes ahead. */
  confirm: string;
  /** Something is deleted or replaced, so no single key goes ahead. */
  grave?: boolean | undefined;
  /** It is heeded while the question is open too. */
  refusal: string | null | undefined;
  command(form: Form): Command;
  onDone?(answer: Answer): unknown;
  children?: ReactNode;
}

type ActionProps<Answer> = Question<Answer> & Omit<Looks, 'children'> & { label: string };

/** A button that asks first, takes a reason for the audit trail, and sends its command once. */
export function Action<Answer>({ label, kind, icon, ...question }: ActionProps<Answer>) {
  const [open, setOpen] = useState(false);
  const first = useRef<HTMLDivElement>(null);
  // It outlasts the dialog, which may be closed and opened again after a lost answer.
  const sender = useCommand();
  const ask = () => {
    sender.forgetError();
    setOpen(true);
  };
  return (
    <>
      <Button {...{ kind, icon }} refusal={question.refusal} onPress={ask}>
        {label}
      </Button>
      <Dialog.Root open={open} onOpenChange={setOpen} disablePointerDismissal>
        <Dialog.Portal>
          <Dialog.Backdrop className="backdrop" />
          <Dialog.Popup className="dialog" ref={first} initialFocus={question.grave ? first : true}>
            <Asking {...question} sender={sender} close={() => setOpen(false)} />
          </Dialog.Popup>
        </Dialog.Portal>
      </Dialog.Root>
    </>
  );
}

function Asking<Answer>(question: Question<Answer> & { sender: ReturnType<typeof useCommand>; close(): void }) {
  const { title, confirm, grave, command, onDone, close, children } = question;
  const { prepare, run, busy, error } = question.sender;
  const isLeft = useRef(false);
  // Its own command changes what is allowed.
  const refusal = busy ? null : question.refusal;

  async function submit(event: SyntheticEvent<HTMLFormElement>) {
    const form = formOf(event);
    const asked = !refusal && prepare(() => command(form));
    const done = asked && (await run<Answer>({ ...asked, body: { ...asked.body, reason: form.reason } }));
    if (!done || isLeft.current) return;
    close();
    onDone?.(done.answer);
  }
  const leave = () => {
    isLeft.current = true;
    close();
  };
  const unsure =
    error?.code === 'disconnected' && 'It may or may not have arrived. Send it again: it will act only once.';
  return (
    <form className="stack" onSubmit={submit}>
      <Dialog.Title>{title}</Dialog.Title>
      {children}
      <Field
        name="reason"
        label="Reason (optional)"
        hint="It is kept in the audit trail."
        maxLength={LIMITS.reasonLength}
      />
      {refusal ? (
        <Notice tone="warn" urgent title={refusal} />
      ) : (
        error && (
          <Notice tone="bad" urgent title={error.message}>
            {unsure && <p>{unsure}</p>}
          </Notice>
        )
      )}
      <div className="actions end">
        <Button onPress={leave}>{busy ? 'Stop waiting' : 'Go back'}</Button>
        <Button submits kind={grave ? 'danger' : 'primary'} {...{ busy, refusal }}>
          {confirm}
        </Button>
      </div>
    </form>
  );
}
