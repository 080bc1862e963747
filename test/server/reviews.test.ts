import { expect, test } from 'vitest';
import type { Grant } from '../../src/model/access.js';
import type { Run } from '../../src/model/fleet/run.js';
import { readSettings } from '../../src/model/settings.js';
import { Gate } from '../../src/server/gate.js';
import type { GuardedRoute } from '../../src/server/route.js';
import { startingRoutes } from '../../src/server/routes/starting-runs.js';
import { openStore } from '../../src/store/open.js';
import { nameReview } from '../../src/store/reviews.js';
import { RunFolder } from '../../src/store/run-folder.js';
import { scratch } from '../support/tools.js';

test("to see another team's review is not enough to take its key", async () => {
  const store = await openStore(readSettings({ TEMPEH_HOME: scratch() }));
  const steps = [{ name: 'theirs', input: '', needs: [], settings: { labels: { team: 'b' } } }];
  await new RunFolder(store, 'run').create({ id: 'run', kind: 'up', dryRun: true, steps } as unknown as Run);
  await nameReview(store, 'pr-1', 'run');
  const { authorize } = startingRoutes.find(({ path }) => path === '/api/v1/up/dry-run') as GuardedRoute;
  const saveAs = (team: string) => {
    const grants: Grant[] = [
      { role: 'viewer', labels: {} },
      { role: 'planner', labels: { team } },
    ];
    const gate = new Gate(store, { name: 'ann', kind: 'person', grants, expiresAt: null }, async () => new Set());
    return authorize?.({ gate, body: { request: {}, saveAs: 'pr-1' } } as never);
  };
  await expect(saveAs('a')).rejects.toMatchObject({ code: 'forbidden' });
  await expect(saveAs('b')).resolves.toBeUndefined();
});
