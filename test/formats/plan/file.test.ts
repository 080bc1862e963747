import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { refreshedState } from '../../../src/formats/plan/file.js';
import { diffStates, sameState } from '../../../src/formats/state/diff.js';
import { ENGINES } from '../../support/tools.js';
import { Sandbox } from './sandbox.js';

const BASE = `
resource "local_file" "page" {
  filename = "page"
  content  = "hello"
  lifecycle {
    postcondition {
      condition     = self.content != ""
      error_message = "Empty."
    }
  }
}
output "note" { value = file("note") }
`;
const DATA = 'data "local_file" "input" { filename = "input" }';

test.concurrent.each(ENGINES)("%s's refresh-only plan holds the state that applying it gives", async (engine) => {
  const box = await new Sandbox(engine)
    .module(BASE + DATA)
    .write('input', '1')
    .write('note', '1')
    .init();
  await box.apply();
  const refresh = async () => {
    const before = box.state();
    const foreseen = refreshedState(await box.planFile('-refresh-only')) ?? new Uint8Array();
    return { foreseen, same: sameState(before, foreseen), ...diffStates(before, foreseen, box.view()) };
  };
  const saved = async () => {
    const result = await refresh();
    expect(sameState(await box.apply('saved'), result.foreseen)).toBe(true);
    return result;
  };

  expect(await refresh()).toMatchObject({ same: true });
  box.write('note', '2');
  expect(await saved()).toMatchObject({ same: false, changed: [], outputs: ['note'] });
  box.write('input', '2');
  expect(await refresh()).toMatchObject({ same: false, changed: ['data.local_file.input'] });
  box.module(BASE);
  rmSync(join(box.dir, 'page'));
  expect(await saved()).toMatchObject({ same: false, removed: ['data.local_file.input', 'local_file.page'] });
});

test('a file that is no saved plan has no state', () => {
  expect(refreshedState(Buffer.from('PK not a zip'))).toBeUndefined();
});
