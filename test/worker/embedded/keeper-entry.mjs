// A real keeper with a stand-in coordinator, which tests steer and watch through files in the home.
import { appendFileSync, existsSync } from 'node:fs';
import { join } from 'node:path';
import { keeperProcess } from '../../../dist/worker/embedded/process.js';

await keeperProcess(async () => async ({ settings, store }) => {
  const file = (name) => join(settings.home, name);
  if (existsSync(file('broken'))) throw new Error('the coordinator is broken');
  appendFileSync(file('starts'), `${JSON.stringify({ pid: process.pid, env: process.env, settings })}\n`);
  return {
    async busy() {
      const busy = existsSync(file('busy'));
      appendFileSync(file('asked'), `${JSON.stringify({ busy, keys: store.access().keys })}\n`);
      return busy;
    },
    async stop() {},
  };
});
