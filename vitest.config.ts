import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { parseCLI } from 'vitest/node';
import { NODE_FLAGS } from './test/support/node-flags.js';

// `npm test` runs the mode `quick`, and `npm run test:full` the mode `full`. Between them they run each test once.
// Given a path, or no mode, every test that matches is run.

/** Left to `npm run test:full`: kills, outages and damage, the chaos run, the soak, older engines, and the longest stories. */
const SLOW = [
  'approvals/{crash,instance,plan-pool,runs,seals}',
  'crash/*',
  'production/*',
  'console/{serving,size}',
  'consent/{model,withdrawal}',
  'drift/{schedule,differential}',
  'engines/*',
  'fleet/{embedded,guards}',
  'migrate/{programs,terragrunt}',
  'review/*',
  'sandbox/crash',
].map((files) => `test/e2e/${files}.test.ts`);

/** Every test in these runs once for each of `ENGINES`. Their runs on Terraform are left to `npm run test:full`. */
const BY_ENGINE = [
  'test/engine/fetch-module.test.ts',
  'test/engine/proxy/differential.test.ts',
  'test/engine/run.test.ts',
  'test/engine/sandbox.test.ts',
  'test/formats/plan/drift.test.ts',
  'test/formats/plan/view.test.ts',
  'test/formats/state/state.test.ts',
];

const ALL = 'test/**/*.test.ts';
const END_TO_END = ['test/e2e/**/*.test.ts', 'test/replay/*.test.ts'];
const globalSetup = 'test/support/global-setup.ts';

// Vitest starts projects in the order of their names, so the short files come last and fill the gaps.
const QUICK = [
  { name: 'e2e', include: END_TO_END, exclude: SLOW, globalSetup },
  { name: 'tofu', include: BY_ENGINE, provide: { engines: ['tofu'] } },
  { name: 'unit', include: [ALL], exclude: [...END_TO_END, ...BY_ENGINE] },
];
const FULL = [
  { name: 'slow', include: SLOW, globalSetup },
  { name: 'terraform', include: BY_ENGINE, provide: { engines: ['terraform'] } },
];

const common = {
  testTimeout: 180_000,
  hookTimeout: 180_000,
  execArgv: NODE_FLAGS,
  // Node loads the built product by itself, as it does for a user.
  server: { deps: { external: [/\/dist\//] } },
};

export default defineConfig(({ mode }) => {
  const namesPath = parseCLI(['vitest', ...process.argv.slice(2)]).filter.length > 0;
  const projects = (!namesPath && { quick: QUICK, full: FULL }[mode]) || [...QUICK, ...FULL];
  return {
    test: {
      // An end-to-end file waits about half of the time. Any more would only stretch the leases that tests rely on.
      maxWorkers: Math.min(2 * availableParallelism(), 8),
      projects: projects.map((project) => ({ test: { ...common, ...project } })),
    },
  };
});
