import { invalid } from './errors.js';
import { isObject } from './fields.js';
import { quoted } from './names.js';

const CREDENTIALS = ['secrets', 'providers', 'providerFiles', 'env'] as const;
const MODULE = ['module', 'version', 'inputs', 'vars', 'varFiles', 'include', 'root', 'engine'] as const;
const SPEC = [...MODULE, ...CREDENTIALS] as const;
const SHAPE = ['targets', 'replace', 'parallelism', 'upgrade'] as const;
const WATCH = ['onLog', 'onSubmit', 'signal'] as const;
const OWN_STATE = ['state', 'force'] as const;
const PLAN = [...SPEC, ...SHAPE, 'imports', 'settings', ...OWN_STATE, ...WATCH] as const;
const RUN = ['confirm', 'dryRun', 'detach', 'concurrency', 'onEvent', 'signal'] as const;
const ACTIVITY = ['name', 'secretsFromEnv', 'providerFiles'] as const;

/** The options of each library call. */
const OPTIONS = {
  connect: ['env', 'onNotice'],
  doctor: ['env', 'onNotice'],
  types: ['version', 'engine', 'env', 'onNotice'],
  startWorker: ['env', 'concurrency', 'pool', 'log'],
  plan: [...PLAN, 'preview'],
  apply: [...PLAN, 'confirm', 'detach'],
  approve: WATCH,
  refresh: [...CREDENTIALS, 'targets', ...OWN_STATE, ...WATCH],
  destroy: [...CREDENTIALS, 'refresh', 'confirm', ...OWN_STATE, ...WATCH],
  recover: [...CREDENTIALS, 'retry', 'imports', 'dismiss', 'confirm', ...WATCH],
  adopt: [...SPEC, 'state', 'pulumi', 'pulumiResource', 'fileName', 'settings', ...WATCH],
  export: ['checkOut', 'env'],
  cancel: ['force', 'operationId', 'unlessChanging'],
  set: ['labels', 'protect', 'ttl', 'onDoubt', 'onDrift', 'timeout', 'pool'],
  outputs: ['showSecrets'],
  logs: ['follow', 'operationId', 'onLog', 'signal'],
  'state.pull': ['version'],
  'state.show': ['version'],
  'state.graph': ['format', 'version'],
  'state.push': ['force'],
  'state.restore': ['force'],
  list: ['labels', 'status', 'needsAttention'],
  'tempeh.refresh': ['labels', 'targets', ...CREDENTIALS],
  'schedules.set': ['every', 'cron', 'timeZone', 'instance', 'labels', 'concurrency', 'spread', 'timeout'],
  up: ['file', 'takeOver', ...RUN],
  down: ['file', ...RUN],
  rollout: ['labels', 'waves', 'maxFailures', 'takeOver', ...SPEC, ...SHAPE, ...RUN],
  watch: ['onEvent', 'signal'],
  gc: ['retention', 'dryRun'],
  rotateKey: ['retire'],
  applyInstance: [...ACTIVITY, ...MODULE, 'providers', 'settings'],
  refreshInstance: ACTIVITY,
  destroyInstance: ACTIVITY,
} as const;

/** What an option must be, in whichever call. Numbers and states are checked where they are read. */
const KINDS: [what: string, fits: (value: unknown) => boolean, names: string][] = [
  [
    'true or false',
    (value) => typeof value === 'boolean',
    'checkOut detach dismiss dryRun follow force needsAttention preview protect refresh retire retry root ' +
      'showSecrets takeOver unlessChanging upgrade',
  ],
  ['a function', (value) => typeof value === 'function', 'confirm log onEvent onLog onNotice onSubmit'],
  [
    'a list of strings',
    (value) => Array.isArray(value) && value.every((item) => typeof item === 'string'),
    'include providerFiles replace targets varFiles',
  ],
  ['an object', isObject, 'env imports inputs labels providers secrets secretsFromEnv settings vars'],
  ['a string', (value) => typeof value === 'string', 'cron file fileName module pulumiResource timeZone'],
  [
    'a duration with its unit, such as "90s" or "48h"',
    (value) => typeof value === 'string' || value === null,
    'every retention spread timeout ttl',
  ],
];

type Call = keyof typeof OPTIONS;

/** Makes a call fail to compile if the type of its options has one that the list lacks. */
type Listed<C extends Call, T> = { [Unlisted in Exclude<keyof T, (typeof OPTIONS)[C][number]>]: never };

/** Types do not reach a JavaScript caller, and an ignored `targets` or `preview` would change what was meant to stay. */
export function checkOptions<C extends Call, T>(call: C, options: T & Listed<C, T>): void {
  if (!isObject(options)) throw invalid(`The options of ${call}() must be an object.`);
  const known: readonly string[] = OPTIONS[call];
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined) continue;
    if (!known.includes(name)) throw invalid(`${call}() has no option ${quoted(name)}. It takes ${known.join(', ')}.`);
    const [what, fits] = KINDS.find(([, , names]) => names.split(' ').includes(name)) ?? [];
    if (fits && !fits(value)) throw invalid(`In ${call}(), ${name} must be ${what}.`);
  }
}
