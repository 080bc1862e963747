// `npm run demo`: creates, drifts, refreshes and destroys a real module, on loopback and with no cloud account.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { createInterface } from 'node:readline';
import { fileURLToPath } from 'node:url';

const root = fileURLToPath(new URL('..', import.meta.url));
const cli = join(root, 'dist/cli/main.js');
const home = mkdtempSync(join(tmpdir(), 'tempeh-demo-'));
const site = join(home, 'site');
const env = {
  PATH: [join(root, '.tools/env/bin'), process.env.PATH].join(delimiter),
  TERM: process.env.TERM,
  HOME: home,
  TEMPEH_HOME: home,
  TF_CLI_CONFIG_FILE: join(root, '.tools/cli.tfrc'),
  CHECKPOINT_DISABLE: '1',
};

function tempeh(why, ...args) {
  console.log(`\n# ${why}\n$ tempeh ${args.join(' ')}`);
  const { status } = spawnSync(process.execPath, [cli, ...args], {
    cwd: root,
    env,
    stdio: ['ignore', 'inherit', 'inherit'],
  });
  if (status !== 0) throw new Error(`tempeh ${args[0]} exited with ${status}.`);
}

console.log('# Start Temporal, its UI and a worker\n$ tempeh dev --port 0 --ui-port 0');
const dev = spawn(process.execPath, [cli, 'dev', '--port', '0', '--ui-port', '0'], {
  env,
  stdio: ['ignore', 'pipe', 'pipe'],
});
const stopped = once(dev, 'close');
let said = '';
dev.stderr.on('data', (chunk) => {
  said += chunk;
});
const interrupted = once(process, 'SIGINT');

try {
  const [banner] = await Promise.race([once(dev.stdout, 'data'), stopped.then(() => Promise.reject(new Error(said)))]);
  const ui = /http:\S+/.exec(String(banner))[0];

  tempeh(
    'Create an instance',
    'apply',
    'demo',
    '--module',
    'examples/site',
    '--var',
    `dir=${site}`,
    '--label',
    'team=web',
    '--yes',
  );
  console.log(`\n# Someone deletes the page by hand\n$ rm ${site}/index.html`);
  rmSync(join(site, 'index.html'));
  tempeh('A refresh finds the drift', 'refresh', 'demo');
  tempeh('The instance shows it', 'list');
  tempeh('Apply the stored spec again', 'apply', 'demo', '--yes');
  tempeh('Destroy it', 'destroy', 'demo', '--yes');
  tempeh('Every state version is kept', 'history', 'demo');

  console.log(`\nIn the Temporal UI: ${ui}/namespaces/default/workflows`);
  console.log(
    'Open tempeh/demo. Its history has every signal and activity, and "User Metadata" has its status and last plan.',
  );
  if (process.stdin.isTTY) {
    console.log('Press Enter to stop the server and remove the demo.');
    const reader = createInterface({ input: process.stdin });
    await Promise.race([once(reader, 'line'), once(reader, 'close'), interrupted]);
    reader.close();
  } else console.log('With no terminal the server stops now. Run the demo in one to keep the UI open.');
} finally {
  dev.kill('SIGTERM');
  await stopped;
  rmSync(home, { recursive: true, force: true });
}
