import { invalid } from './errors.js';
import { quoted } from './names.js';

const CREDENTIALS = ['secrets', 'providers', 'providerFiles', 'env'];
const SPEC = ['module', 'version', 'inputs', 'vars', 'varFiles', 'include', 'root', 'engine', ...CREDENTIALS];
const SHAPE = ['targets', 'replace', 'parallelism', 'upgrade'];
const WATCH = ['onLog', 'onSubmit', 'signal'];
const OWN_STATE = ['state', 'force'];
const PLAN = [...SPEC, ...SHAPE, 'imports', 'settings', ...OWN_STATE, ...WATCH];
const RUN = ['confirm', 'dryRun', 'detach', 'concurrency', 'onEvent', 'signal'];

/** The options of each library call that changes something or selects instances. */
const OPTIONS = {
  connect: ['env', 'onNotice'],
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
  'state.push': ['force'],
  'state.restore': ['force'],
  list: ['labels', 'status', 'needsAttention'],
  'tempeh.refresh': ['labels', 'targets', ...CREDENTIALS],
  'schedules.set': ['every', 'cron', 'timeZone', 'instance', 'labels', 'concurrency', 'spread', 'timeout'],
  up: ['file', 'takeOver', ...RUN],
  down: ['file', ...RUN],
  rollout: ['labels', 'waves', 'maxFailures', ...SPEC, ...SHAPE, ...RUN],
  gc: ['retention', 'dryRun'],
  rotateKey: ['retire'],
};

/** Types do not reach a JavaScript caller, and an ignored `targets` or `preview` would change what was meant to stay. */
export function checkOptions(call: keyof typeof OPTIONS, options: unknown): void {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw invalid(`The options of ${call}() must be an object.`);
  }
  const [stray] =
    Object.entries(options).find(([key, value]) => value !== undefined && !OPTIONS[call].includes(key)) ?? [];
  if (stray !== undefined)
    throw invalid(`${call}() has no option ${quoted(stray)}. It takes ${OPTIONS[call].join(', ')}.`);
}
