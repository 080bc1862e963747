import { Undo2 } from 'lucide-react';
import { NavLink, Outlet } from 'react-router';
import type { InstanceView } from '../../../service/views/types.js';
import { at } from '../../api/http.js';
import { useNames } from '../../ui/address.js';
import { Button, LinkButton, WorkflowLink } from '../../ui/button.js';
import { Badge } from '../../ui/marks.js';
import { Screen } from '../../ui/screen.js';
import { Loaded } from '../../ui/states.js';
import { Labels } from '../../ui/text.js';
import { DestroyButton, PlanButton, RefreshButton, subjectOf } from './commands.js';
import { useOverview } from './context.js';
import { Standing } from './standing.js';

const TABS = { Overview: '', Resources: '/resources', History: '/history', Logs: '/logs' };

export function InstanceScreen() {
  const { name } = useNames();
  const live = useOverview(name);
  const instance = live.error?.code === 'unknown-instance' ? undefined : live.data;
  return (
    <Screen
      title={name}
      trail={[['Fleet', '/fleet']]}
      badges={instance && <Badge state={instance.status} />}
      about={instance && Object.keys(instance.labels).length > 0 && <Labels labels={instance.labels} />}
      actions={instance && <Commands instance={instance} />}
    >
      <Loaded live={live}>
        {(loaded) => (
          <>
            <Standing instance={loaded} />
            <nav className="tabs" aria-label="Parts of the instance">
              {Object.entries(TABS).map(([label, path]) => (
                <NavLink key={label} to={at`/instances/${name}` + path} end preventScrollReset>
                  {label}
                </NavLink>
              ))}
            </nav>
            <Outlet context={loaded} />
          </>
        )}
      </Loaded>
    </Screen>
  );
}

function Commands({ instance }: { instance: InstanceView }) {
  const subject = subjectOf(instance);
  const refusal = instance.refusals.rollback ?? ((instance.stateVersion ?? 0) < 2 && 'It has no earlier version.');
  return (
    <>
      <RefreshButton subject={subject} />
      <PlanButton subject={subject} />
      {refusal ? (
        <Button icon={Undo2} refusal={refusal}>
          Roll back
        </Button>
      ) : (
        <LinkButton icon={Undo2} to={at`/instances/${instance.name}/history`}>
          Roll back
        </LinkButton>
      )}
      <DestroyButton subject={subject} />
      <WorkflowLink url={instance.workflowUrl} />
    </>
  );
}
