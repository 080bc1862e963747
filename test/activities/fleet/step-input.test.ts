import { expect, test } from 'vitest';
import { asReviewed } from '../../../src/activities/fleet/step-input.js';
import type { Resolved } from '../../../src/model/pinned-spec.js';
import type { ModuleSource } from '../../../src/model/spec.js';

test("a merge takes the review's archive and pins, and nothing that the review says about the module", () => {
  const own = { archive: 'own', digest: 'same', folder: 'app', info: { outputs: { key: { sensitive: true } } } };
  const claimed = { archive: 'reviewed', digest: 'same', folder: 'other', info: { outputs: {} }, commit: { id: 'x' } };
  const { spec, resolved } = asReviewed(
    { spec: { module: { kind: 'local', snapshot: own } as unknown as ModuleSource } },
    {
      snapshot: claimed,
      pins: 'pins',
    } as Resolved,
  );
  const snapshot = { ...own, archive: 'reviewed' };
  expect([spec?.module, resolved]).toEqual([
    { kind: 'local', snapshot },
    { snapshot, pins: 'pins' },
  ]);
});
