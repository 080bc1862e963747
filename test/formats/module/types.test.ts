import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { snapshotModule } from '../../../src/formats/module/snapshot.js';
import { moduleTypes } from '../../../src/formats/module/types.js';
import { folderWith } from './tree.js';

it('writes types under which only a right input compiles', async () => {
  const dir = folderWith({
    'main.tf': `
      variable "name" {
        type        = string
        description = "Ends */ export const injected = 1; /*\\n@ts-ignore"
      }
      variable "disk-sizes" {
        type = list(object({
          gb   = number # a comment
          kind = optional(string, "ssd")
        }))
        default = []
      }
      variable "token" {
        default   = "hunter2"
        sensitive = true
      }
      output "id" { value = 1 }`,
    'tsconfig.json': '{"compilerOptions": {"strict": true, "noEmit": true, "types": [], "lib": ["ES2020"]}}',
    'use.ts': [
      "import type { Inputs, Module } from './types.js';",
      "export const right: Inputs = { name: 'a', 'disk-sizes': [{ gb: 1 }] };",
      "export const id: keyof Module['outputs'] = 'id';",
      'export const mistyped: Inputs = { name: 1 };',
      'export const missing: Inputs = {};',
      "export const unknown: Inputs = { name: 'a', other: 1 };",
      "export const nested: Inputs = { name: 'a', 'disk-sizes': [{ kind: 'hdd' }] };",
      "export { injected } from './types.js';",
    ].join('\n'),
  });
  const types = await moduleTypes((await snapshotModule(dir, { include: [], layout: 'wrapped' })).info);
  writeFileSync(join(dir, 'types.ts'), types);
  const { stdout } = await execa('tsc', ['-p', dir, '--pretty', 'false'], { preferLocal: true, reject: false });
  expect(stdout.match(/\w+\.ts\(\d+/g)).toEqual([4, 5, 6, 7, 8].map((line) => `use.ts(${line}`));
  expect(types).toContain('Default: "ssd"');
  expect(types).not.toContain('hunter2');
});
