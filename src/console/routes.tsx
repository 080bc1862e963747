import { createBrowserRouter } from 'react-router';
import { AttentionScreen } from './screens/attention.js';
import { AuditScreen } from './screens/audit.js';
import { FleetScreen } from './screens/fleet/fleet.js';
import { HistoryTab } from './screens/instance/history.js';
import { InstanceScreen } from './screens/instance/instance.js';
import { LogsTab } from './screens/instance/logs.js';
import { OverviewTab } from './screens/instance/overview.js';
import { ResourcesTab } from './screens/instance/resources.js';
import { OperationScreen } from './screens/operation.js';
import { PlanScreen } from './screens/plan/plan.js';
import { RunPlanScreen } from './screens/plan/run-plan.js';
import { RunScreen } from './screens/run/run.js';
import { RunsScreen } from './screens/run/runs.js';
import { SchedulesScreen } from './screens/schedules/schedules.js';
import { SearchScreen } from './screens/search.js';
import { Crashed, NotFound } from './shell/dead-ends.js';
import { Shell } from './shell/shell.js';

const SCREENS = [
  { index: true, Component: AttentionScreen },
  { path: 'fleet', Component: FleetScreen },
  {
    path: 'instances/:name',
    Component: InstanceScreen,
    children: [
      { index: true, Component: OverviewTab },
      { path: 'resources', Component: ResourcesTab },
      { path: 'history', Component: HistoryTab },
      { path: 'logs', Component: LogsTab },
    ],
  },
  { path: 'instances/:name/plans/:id', Component: PlanScreen },
  { path: 'instances/:name/operations/:id', Component: OperationScreen },
  { path: 'runs', Component: RunsScreen },
  { path: 'runs/:id', Component: RunScreen },
  { path: 'runs/:id/plans/:name', Component: RunPlanScreen },
  { path: 'search', Component: SearchScreen },
  { path: 'audit', Component: AuditScreen },
  { path: 'schedules', Component: SchedulesScreen },
  { path: '*', Component: NotFound },
];

export const createRouter = (linkFailure: string | undefined) =>
  createBrowserRouter([
    { element: <Shell linkFailure={linkFailure} />, children: [{ ErrorBoundary: Crashed, children: SCREENS }] },
  ]);
