import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { TestProject } from 'vitest/node';
import { startTemporal } from '../../dist/worker/embedded/server.js';

declare module 'vitest' {
  interface ProvidedContext {
    /** The address of a Temporal server that outlasts every test file. */
    sharedTemporal: string;
    /** A folder for what workers learn about each engine binary: its version, and how often it can save. */
    sharedEngineFacts: string;
  }
}

/** Starts what the worlds of one run share. See `startWorld`. */
export default async function setup(project: TestProject) {
  const binary = fileURLToPath(new URL('../../.tools/env/bin/temporal', import.meta.url));
  const server = await startTemporal({ binary });
  const engineFacts = mkdtempSync(join(tmpdir(), 'tp-engines-'));
  project.provide('sharedTemporal', server.address);
  project.provide('sharedEngineFacts', engineFacts);
  return async () => {
    await server.stop();
    rmSync(engineFacts, { recursive: true, force: true });
  };
}
