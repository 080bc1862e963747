import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { UNWRITTEN_FILE, Workdir } from '../../src/engine/workdir.js';
import { readSettings } from '../../src/model/settings.js';
import { openStore } from '../../src/store/open.js';
import { cleanUp } from '../../src/worker/clean-up.js';
import { scratch } from '../support/tools.js';

it('finds a run again by its name, and removes it without the later run that took its path', async () => {
  const root = scratch();
  const [earlier, later] = [new Workdir(root, 'Acme', 'Op-A.1'), new Workdir(root, 'Acme', 'op-a.1')];
  earlier.create('store');
  later.create('store');
  const runs = () => Workdir.list(root).map(({ workdir }) => workdir?.run);
  expect(runs().sort()).toEqual(['Op-A.1', 'op-a.1']);

  await earlier.remove();
  expect([runs(), existsSync(later.path)]).toEqual([['op-a.1'], true]);
  await later.remove();
  expect([runs(), existsSync(later.path)]).toEqual([[], false]);
});

it("takes neither the workdir nor the unsaved state of another store's instance", async () => {
  const root = scratch();
  const theirs = new Workdir(root, 'acme', 'theirs');
  theirs.create('staging');
  expect(() => new Workdir(root, 'acme', 'ours').create('prod')).toThrow("another store's acme");

  theirs.own({ pid: 2 ** 30, store: 'staging', instance: 'acme', journal: 'j' });
  writeFileSync(join(theirs.scratch, UNWRITTEN_FILE), 'state');
  const warnings = [];
  await cleanUp(root, await openStore(readSettings({ TEMPEH_HOME: scratch() })), (...line) => warnings.push(line));
  expect([existsSync(join(theirs.scratch, UNWRITTEN_FILE)), warnings]).toEqual([true, []]);
});
