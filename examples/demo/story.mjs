// What the demo does: one instance's whole life, and then a small fleet that is left to explore.
import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

const TENANTS = { acme: 'prod', globex: 'prod', hooli: 'prod', initech: 'prod', umbrella: 'staging', wonka: 'staging' };

function removeByHand(file) {
  console.log(`\n# Someone deletes a file by hand\n$ rm ${file}`);
  rmSync(file);
}

export function oneInstance(tempeh, home) {
  const site = join(home, 'site');
  tempeh('Create an instance', 'apply', 'demo', '--module', 'examples/site', '--var', `dir=${site}`, '--yes');
  removeByHand(join(site, 'index.html'));
  tempeh('A refresh finds the drift', 'refresh', 'demo');
  tempeh('Destroy it', 'destroy', 'demo', '--yes');
  tempeh('Every state version is kept', 'history', 'demo');
}

export function smallFleet(tempeh, home, root) {
  const [dir, file] = [join(home, 'cloud'), join(home, 'tempeh.yaml')];
  const tenant = ([name, env]) => [
    name,
    {
      module: join(root, 'examples/demo/tenant'),
      labels: { role: 'tenant', env },
      inputs: { name, dir, network_id: { $output: 'network.id' } },
    },
  ];
  const network = { module: join(root, 'examples/fleet/modules/network'), inputs: { cidr: '10.0.0.0/16' } };
  const instances = { network, ...Object.fromEntries(Object.entries(TENANTS).map(tenant)) };
  writeFileSync(file, JSON.stringify({ name: 'demo', instances }, null, 2));

  tempeh('Create a network and six tenants', 'up', '--file', file, '--yes');
  const release = ['--var', 'release=2.5', '--waves', '1,50%,100%', '--verify', '--reason', 'Release 2.5'];
  tempeh('Roll a release out in waves', 'rollout', '--label', 'role=tenant', ...release, '--yes');
  removeByHand(join(dir, 'globex.yaml'));
  tempeh('A refresh finds it', 'refresh', 'globex');
  const larger = ['--var', 'database_size=large', '--var', 'replicas=4', '--reason', 'Ahead of their launch'];
  tempeh('Leave a plan for someone to approve', 'plan', 'acme', ...larger);
  tempeh('Let a tenant expire', 'set', 'wonka', '--ttl', '2d');
  tempeh('Check for drift each night', 'schedule', 'set', 'nightly', '--cron', '0 3 * * *');
  tempeh('The fleet', 'list');
}
