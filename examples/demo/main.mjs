// `npm run demo`: runs real modules on loopback, with no cloud account, and leaves a fleet to explore in the console.
// `npm run demo -- FOLDER` opens the fleet of an earlier demo again.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { oneInstance, smallFleet } from './story.mjs';

const root = fileURLToPath(new URL('../..', import.meta.url));
const cli = join(root, 'dist/cli/main.js');
const earlier = process.argv[2] && resolve(process.env.INIT_CWD ?? '', process.argv[2]);
if (earlier && !existsSync(join(earlier, 'tempeh.yaml'))) {
  console.error(`${earlier} holds no demo. Run \`npm run demo\` with no folder to make one.`);
  process.exit(1);
}
const home = earlier || mkdtempSync(join(tmpdir(), 'tempeh-demo-'));
const env = {
  PATH: [join(root, '.tools/env/bin'), process.env.PATH].join(delimiter),
  TERM: process.env.TERM,
  HOME: home,
  TEMPEH_HOME: home,
  TEMPEH_USER: 'you',
  TF_CLI_CONFIG_FILE: join(root, '.tools/cli.tfrc'),
  CHECKPOINT_DISABLE: '1',
};

function tempeh(why, ...args) {
  console.log(`\n# ${why}\n$ tempeh ${args.map((arg) => (arg.includes(' ') ? `'${arg}'` : arg)).join(' ')}`);
  const stdio = ['ignore', 'inherit', 'inherit'];
  const { status } = spawnSync(process.execPath, [cli, ...args], { cwd: root, env, stdio });
  if (status !== 0) throw new Error(`tempeh ${args[0]} exited with ${status}.`);
}

console.log('# Start Temporal, its UI, a worker and the console\n$ tempeh dev --port 0 --ui-port 0');
const dev = spawn(process.execPath, [cli, 'dev', '--port', '0', '--ui-port', '0'], {
  env,
  stdio: ['ignore', 'pipe', 'pipe'],
});
const stopped = once(dev, 'close');
let said = '';
dev.stderr.on('data', (chunk) => {
  said += chunk;
});
const interrupted = Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);

try {
  const [banner] = await Promise.race([once(dev.stdout, 'data'), stopped.then(() => Promise.reject(new Error(said)))]);
  const [ui, link] = String(banner).match(/http:\S+/g);
  if (!earlier) {
    oneInstance(tempeh, home);
    smallFleet(tempeh, home, root);
  }

  if (earlier || process.stdin.isTTY) {
    console.log(`\nThe console: ${link}\nIn the Temporal UI: ${ui}/namespaces/default/workflows`);
    console.log('Press Ctrl-C to stop.');
    await Promise.race([interrupted, stopped]);
  } else console.log('\nWith no terminal, the console stops now.');
  console.log(`The fleet stays until you delete its folder. To explore it in the console: npm run demo -- ${home}`);
} finally {
  dev.kill('SIGTERM');
  await stopped;
}
