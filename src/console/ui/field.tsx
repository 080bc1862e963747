import { type ComponentProps, type SyntheticEvent, useId } from 'react';
import { Prose } from './text.js';

export type Form = Record<string, string | undefined>;

/** Stops a form's own submission, and gives what was filled in. */
export function formOf(event: SyntheticEvent<HTMLFormElement>): Form {
  event.preventDefault();
  const entries = [...new FormData(event.currentTarget)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

export function Field({ label, hint, ...input }: { label: string; hint?: string } & ComponentProps<'input'>) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input id={id} autoComplete="off" autoCapitalize="off" aria-describedby={hint && `${id}-hint`} {...input} />
      {hint && (
        <small id={`${id}-hint`}>
          <Prose text={hint} />
        </small>
      )}
    </div>
  );
}

export function Choice({ label, hint, ...input }: { label: string; hint: string } & ComponentProps<'input'>) {
  return (
    <label className="choice">
      <input type="radio" {...input} />
      <span>
        {label} <small>{hint}</small>
      </span>
    </label>
  );
}
