// An instance's whole life, from a script. With nothing configured it uses the embedded server.
// Usage: node examples/client.mjs
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Tempeh } from 'tempeh-iac';

const module = fileURLToPath(new URL('site', import.meta.url));
const dir = mkdtempSync(join(tmpdir(), 'site-'));

const tempeh = await Tempeh.connect();
const site = tempeh.instance('example-site');

const { outputs } = await site.apply({ module, inputs: { dir } });
console.log('Created', outputs.name);

// Review first, then approve. Without `module`, the inputs amend the stored spec.
const plan = await site.plan({ inputs: { title: 'Welcome' } });
console.log(plan.text);
await site.approve(plan.planId);

rmSync(join(dir, 'index.html'));
const { drift } = await site.refresh();
console.log('Drifted:', drift.map(({ address }) => address).join(', '));

await site.destroy();
console.log('Now', (await site.status()).status);
rmSync(dir, { recursive: true });
