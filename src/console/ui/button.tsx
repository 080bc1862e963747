import { Popover } from '@base-ui/react/popover';
import { ExternalLink, LoaderCircle, type LucideIcon } from 'lucide-react';
import { type MouseEvent, type ReactNode, useId } from 'react';
import { Link } from 'react-router';
import { Prose } from './text.js';

export interface Looks {
  kind?: 'plain' | 'primary' | 'danger' | 'quiet' | undefined;
  icon?: LucideIcon | undefined;
  children: ReactNode;
}

interface ButtonProps extends Looks {
  /** Why it is disabled. It then stays within reach of the keyboard and a finger, to tell that. */
  refusal?: string | null | undefined;
  busy?: boolean;
  submits?: boolean;
  onPress?(): unknown;
}

export function Button({ kind = 'plain', icon: Icon, refusal, busy, submits, onPress, children }: ButtonProps) {
  const reasonId = useId();
  const content = (
    <>
      {busy ? <LoaderCircle aria-hidden className="spins" /> : Icon && <Icon aria-hidden />}
      {children}
    </>
  );
  if (refusal) {
    return (
      <Popover.Root>
        <Popover.Trigger className="button" openOnHover delay={150} aria-disabled aria-describedby={reasonId}>
          {content}
        </Popover.Trigger>
        <span id={reasonId} hidden>
          {refusal}
        </span>
        <Popover.Portal>
          <Popover.Positioner className="floating" sideOffset={6} collisionPadding={8}>
            <Popover.Popup className="popup reason" aria-label="Why this is disabled">
              <Prose text={refusal} />
            </Popover.Popup>
          </Popover.Positioner>
        </Popover.Portal>
      </Popover.Root>
    );
  }
  // The second half of a double click must not land on whatever the first has put under the pointer.
  const press = (event: MouseEvent) => (event.detail > 1 || busy ? event.preventDefault() : onPress?.());
  return (
    <button type={submits ? 'submit' : 'button'} className={`button ${kind}`} aria-busy={busy} onClick={press}>
      {content}
    </button>
  );
}

export function LinkButton({ to, kind = 'plain', icon: Icon, children }: Looks & { to: string }) {
  return (
    <Link className={`button ${kind}`} to={to}>
      {Icon && <Icon aria-hidden />}
      {children}
    </Link>
  );
}

export function WorkflowLink({ url }: { url: string | null }) {
  if (!url) {
    return (
      <Button icon={ExternalLink} refusal="Start `tempeh serve` with `--temporal-ui URL` to link to Temporal's UI.">
        Workflow
      </Button>
    );
  }
  return (
    <a className="button" href={url} target="_blank" rel="noreferrer" title="Open it in Temporal's UI">
      <ExternalLink aria-hidden /> Workflow
    </a>
  );
}
