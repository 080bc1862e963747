import { LoaderCircle, type LucideIcon, SearchX, Sprout, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';
import { isScoped } from '../../model/access.js';
import { type ApiError, isPassing } from '../api/http.js';
import type { Live } from '../api/live.js';
import { useCaller } from '../shell/session.js';
import { useAddress } from './address.js';
import { Button, LinkButton } from './button.js';
import { Notice } from './notice.js';
import { CommandLine, Prose } from './text.js';

export function Empty(props: { icon: LucideIcon; title: string; text: string; children?: ReactNode }) {
  const { icon: Icon, title, text, children } = props;
  return (
    <div className="empty">
      <Icon aria-hidden />
      <h2>{title}</h2>
      <p>
        <Prose text={text} />
      </p>
      {children}
    </div>
  );
}

export function Loading() {
  return (
    <p className="loading" role="status">
      <LoaderCircle aria-hidden className="spins" /> Loading… <span>If this lasts, check the server's log.</span>
    </p>
  );
}

export function NoInstances() {
  const onlySome = useCaller().grants.every(isScoped);
  const text = onlySome
    ? 'None has the labels that your role covers. One that is made with them shows here by itself.'
    : 'Create the first from any Terraform or OpenTofu module. It shows here by itself.';
  return (
    <Empty icon={Sprout} title="No instances yet" text={text}>
      <CommandLine text="tempeh apply NAME --module ./PATH/TO/MODULE" />
    </Empty>
  );
}

export function NoMatch({ what, clear }: { what: string; clear(): void }) {
  return (
    <Empty icon={SearchX} title={`No ${what} matches`} text="Try fewer words or filters.">
      <Button onPress={clear}>Clear the filters</Button>
    </Empty>
  );
}

/** What was last read stays through an outage, but not once the server says that it is gone or not to be seen. */
export function Loaded<T>({ live, children }: { live: Live<T>; children(data: T): ReactNode }) {
  const { data, error, retry } = live;
  if (error && (data === undefined || !isPassing(error))) return <Failure {...{ error, retry }} />;
  if (data === undefined) return <Loading />;
  return (
    <>
      {error?.code === 'unavailable' && <Notice tone="warn" title={`This may be out of date. ${error.message}`} />}
      {children(data)}
    </>
  );
}

function Failure({ error, retry }: { error: ApiError; retry(): void }) {
  const isUnknown = error.code === 'unknown-instance';
  const { clear } = useAddress();
  const isFilter = error.code === 'invalid-input' && location.search !== '';
  return (
    <div role="alert">
      <Empty icon={TriangleAlert} title={isUnknown ? 'Not found' : 'This cannot be shown'} text={error.message}>
        {isUnknown ? (
          <LinkButton to="/fleet">Go to the fleet</LinkButton>
        ) : (
          <Button onPress={isFilter ? clear : retry}>{isFilter ? 'Clear the filters' : 'Try again'}</Button>
        )}
      </Empty>
    </div>
  );
}
