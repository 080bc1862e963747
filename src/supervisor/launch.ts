import { spawn } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { OutputFile } from '../engine/output.js';
import { errnoOf } from '../model/errors.js';
import { textOf } from '../model/text.js';
import type { Job } from './job.js';

const MAIN = fileURLToPath(new URL('./main.js', import.meta.url));

/** A supervisor process that has been started, and waits for its job. */
export interface Supervisor {
  pid: number | undefined;
  /** From here on it outlives this process. */
  give(job: Job): void;
  /** Ends one that has no job. It also ends by itself if this process dies first. */
  dismiss(): void;
  /** `fault` says how it ended, unless that was in good order. `stderr` may hold secrets. */
  exited: Promise<{ fault: string | undefined; stderr: string }>;
}

export function launchSupervisor(env: NodeJS.ProcessEnv, scratchDir: string): Supervisor {
  // A file, since a pipe would break when this process ends.
  const stderr: string[] = [];
  const output = new OutputFile(scratchDir, (line) => stderr.push(textOf(line)));
  // Its job brings the store's key and credentials, over a pipe.
  const inherited = Object.fromEntries(
    Object.entries(env).filter(([name]) => !/^(TEMPEH_(KEY|STORE_.*|WEBHOOK_.*)|TEMPORAL_.*|NODE_OPTIONS)$/.test(name)),
  );
  // A session of its own, so that neither Ctrl-C nor the end of its worker reaches it.
  const child = spawn(process.execPath, [MAIN], {
    detached: true,
    stdio: ['pipe', 'ignore', output.fd],
    env: inherited,
    cwd: '/',
  });
  const exited = new Promise<string | undefined>((resolve) => {
    child.once('exit', (code, signal) =>
      resolve(signal ? `was ended by ${signal}` : code === 0 ? undefined : `exited with ${code}`),
    );
    child.once('error', (error) => resolve(`could not be started (${errnoOf(error)})`));
  }).then((fault) => {
    output.close();
    return { fault, stderr: stderr.join('\n') };
  });
  child.stdin?.on('error', () => undefined);
  child.unref();
  return {
    pid: child.pid,
    give: (job) => void child.stdin?.end(JSON.stringify(job)),
    dismiss: () => void child.stdin?.end(),
    exited,
  };
}
