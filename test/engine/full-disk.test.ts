import { writeSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { runPlan } from '../../src/engine/plan.js';
import { showPlan } from '../../src/engine/show.js';
import { initialised, plan } from './workdir.js';

// A disk that is really full needs the right to mount one. Only the write that looks for room is made to fail.
vi.mock('node:fs', async (original) => {
  const fs = await original<typeof import('node:fs')>();
  return { ...fs, writeSync: vi.fn(fs.writeSync) };
});

test('a full work disk is named as the cause of a plan that fails or cannot be shown', async () => {
  const ctx = await initialised('tofu', { 'main.tf': 'resource "terraform_data" "a" {}' });
  await plan(ctx);
  vi.mocked(writeSync).mockImplementation(() => {
    throw Object.assign(new Error('no space'), { code: 'ENOSPC' });
  });
  await expect(showPlan(ctx, { planFile: ctx.planFile, state: undefined })).rejects.toThrow('work disk is full');
  const failed = await runPlan(ctx, { mode: 'normal', state: undefined, planFile: '/dev/full', varFiles: [] });
  expect(failed.diagnostics[0]?.summary).toContain('work disk is full');
});
