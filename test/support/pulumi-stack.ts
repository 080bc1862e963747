// Stack exports in the two shapes that pulumi-terraform-module's source writes. No real Pulumi made them.

const SIGNATURE = { '4dabf18193072939515e22adb298388d': '1b47061264138c4ac30d75fd1eb44270' };
export const secret = (value: unknown) => ({ ...SIGNATURE, plaintext: JSON.stringify(value) });
export const encrypted = { ...SIGNATURE, ciphertext: 'v1:abc' };

const urn = (type: string, name: string) => `urn:pulumi:dev::shop::${type}::${name}`;
const PROVIDER = urn('pulumi:providers:db', 'default');

interface Parts {
  name: string;
  state: unknown;
  lock?: string;
  inputs?: object;
}

export function newShape({ name, state, lock = '', inputs = {} }: Parts): object[] {
  const outputs = { __state: state, __lock: lock, __moduleVersion: '' };
  return [{ urn: urn('db:index:Module', name), type: 'db:index:Module', provider: `${PROVIDER}::1`, inputs, outputs }];
}

export function oldShape({ name, state, lock = '', inputs = {} }: Parts): object[] {
  const module = urn('db:index:Module', name);
  return [
    { urn: module, type: 'db:index:Module', outputs: {} },
    {
      urn: urn('db:index:Module$db:index:ModuleState', `${name}-state`),
      type: 'db:index:ModuleState',
      provider: `${PROVIDER}::1`,
      inputs: { __module: module, moduleInputs: inputs },
      outputs: { state, lock },
    },
  ];
}

export function stack(resources: object[], settings: object = {}, parameters: object = { module: './db' }): string {
  const parameterization = Buffer.from(JSON.stringify(parameters)).toString('base64');
  const inputs = { version: '0.0.1', __internal: { parameterization }, ...settings };
  const provider = { urn: PROVIDER, id: '1', type: 'pulumi:providers:db', inputs };
  return JSON.stringify({ version: 3, deployment: { resources: [provider, ...resources] } }, null, 4);
}
