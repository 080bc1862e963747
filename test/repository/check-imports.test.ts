import { spawnSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import { scratch } from '../support/tools.js';

const SCRIPT = fileURLToPath(new URL('../../scripts/check-imports.mjs', import.meta.url));

function checkAll(sources: Record<string, string>) {
  const root = scratch();
  for (const [file, source] of Object.entries(sources)) {
    mkdirSync(dirname(join(root, file)), { recursive: true });
    writeFileSync(join(root, file), source);
  }
  return spawnSync(process.execPath, [SCRIPT, root], { encoding: 'utf8' });
}

const check = (file: string, source: string) => checkAll({ [file]: source });

test.each([
  ['model/a.ts', "import type { Store } from '../store/store.js';"],
  ['store/deep/a.ts', "export * from '../../engine/run.js';"],
  ['engine/a.ts', "import {\n  Context,\n} from '@temporalio/activity';"],
  ['supervisor/a.ts', "import '@temporalio/common';"],
  ['workflows/a.ts', "import { type Activities } from '../activities/index.js';"],
  ['workflows/a.ts', "import fs from 'node:fs';"],
  ['client/a.ts', "const sdk = await import('@temporalio/worker');"],
  ['client/a.ts', "const worker = await import('../worker/index.js');"],
  ['cli/a.ts', "import * as worker from '../worker/index.js';"],
  ['helpers/a.ts', ''],
])('%s may not hold %j', (file, source) => {
  expect(check(file, source)).toMatchObject({ status: 1, stdout: expect.stringContaining(file) });
});

test.each([
  ['workflows/a.ts', "import type { Activities } from '../activities/index.js';"],
  ['index.ts', "const worker = await import('./worker/index.js');"],
  ['model/a.ts', "/**\n import { Store } from '../store/store.js';\n */"],
])('%s may hold %j', (file, source) => {
  expect(check(file, source).status).toBe(0);
});

test.each([
  "import { b } from '../b.js';",
  "import type { B } from '../b.js';",
  "export * from '../b.js';",
  "const b = await import('../b.js');",
  "type B = import('../b.js').B;",
])('a cycle that %j closes is named', (closing) => {
  const sources = {
    'model/a.ts': "import './b.js';",
    'model/b.ts': "import './deep/c.js';",
    'model/deep/c.ts': `\n${closing}`,
  };
  expect(checkAll(sources)).toMatchObject({
    status: 1,
    stdout: 'model/deep/c.ts:2: closes an import cycle: model/b.ts -> model/deep/c.ts -> model/b.ts\n',
  });
});

test('two ways to one file are no cycle', () => {
  const sources = {
    'model/a.ts': "import './b.js';\nimport './c.js';",
    'model/b.ts': "import './c.js';",
    'model/c.ts': '',
  };
  expect(checkAll(sources).status).toBe(0);
});
