import * as z from 'zod/mini';
import { invalid } from '../model/errors.js';
import { SETTINGS, type SettingName } from '../model/instance-settings.js';
import { quoted } from '../model/names.js';

// Loading zod takes longer than all the rest of the library, so only `import()` and `import type` may name this file.

const flag = z.boolean('true or false');
const text = z.string('a string');
const texts = z.array(z.string('a list of strings'), 'a list of strings');
const duration = z.nullable(z.string('a duration with its unit, such as "90s" or "48h"'));
const callback = z.custom((value) => typeof value === 'function', 'a function');
/** Not a record, which would refuse `process.env` and a class's instance. */
const object = z.looseObject({}, 'an object');
/** Checked where it is read, by a rule that the CLI's flags share. */
const later = z.unknown();

const CREDENTIALS = { secrets: object, providers: object, providerFiles: texts, env: object };
const MODULE = {
  module: text,
  version: later,
  inputs: object,
  vars: object,
  varFiles: texts,
  include: texts,
  root: flag,
  engine: later,
  engineVersion: text,
  plainEnv: object,
  ignoreBackend: flag,
};
const SPEC = { ...MODULE, ...CREDENTIALS };
const SHAPE = { targets: texts, replace: texts, parallelism: later, upgrade: flag, refresh: flag };
const REASON = { reason: text };
const WATCH = { onLog: callback, onSubmit: callback, signal: later, ...REASON };
const EDIT = { confirm: callback, preview: flag, signal: later, ...REASON };
const OWN_STATE = { state: later, force: flag };
const PLAN = { ...SPEC, ...SHAPE, imports: object, settings: object, ...OWN_STATE, ...WATCH };
const PACE = {
  waves: later,
  maxFailures: later,
  verify: flag,
  bake: z.string('a duration with its unit, such as "10m"'),
  onFailure: later,
};
const RUN = {
  confirm: callback,
  awaitApproval: flag,
  markdown: flag,
  dryRun: flag,
  detach: flag,
  concurrency: later,
  onEvent: callback,
  signal: later,
  ...REASON,
};
const BY_TYPE = { flag, duration, choice: later, count: later, name: later, addresses: z.nullable(texts) };
const SINGLE_SETTINGS = Object.fromEntries(SETTINGS.map(([name, { type }]) => [name, BY_TYPE[type]])) as Record<
  SettingName,
  (typeof BY_TYPE)[keyof typeof BY_TYPE]
>;
const FILTER = { labels: object, status: later, needsAttention: flag, where: texts };
const CONNECT = { env: object, onNotice: callback };
const ACTIVITY = { name: later, secretsFromEnv: object, providerFiles: texts, ...REASON };

/** The options of each library call. Any of them may be left out. */
const OPTIONS = {
  connect: CONNECT,
  doctor: CONNECT,
  types: { version: later, engine: later, ...CONNECT },
  startWorker: {
    env: object,
    concurrency: later,
    pool: later,
    log: callback,
    sandbox: flag,
    sandboxPaths: texts,
    sandboxEnv: texts,
  },
  plan: { ...PLAN, preview: flag },
  apply: { ...PLAN, confirm: callback, detach: flag },
  approve: WATCH,
  reject: REASON,
  refresh: { ...CREDENTIALS, targets: texts, ...OWN_STATE, ...WATCH },
  destroy: { ...CREDENTIALS, refresh: flag, confirm: callback, ...OWN_STATE, ...WATCH },
  recover: { ...CREDENTIALS, retry: flag, imports: object, dismiss: flag, confirm: callback, ...WATCH },
  rollback: { ...CREDENTIALS, to: z.int('a version number from history()'), confirm: callback, ...WATCH },
  adopt: {
    ...SPEC,
    state: later,
    pulumi: later,
    pulumiResource: text,
    fileName: text,
    wrapped: flag,
    fromModule: text,
    settings: object,
    ...WATCH,
  },
  'tempeh.adopt': {
    file: text,
    names: texts,
    states: text,
    fromModule: text,
    fromInstance: text,
    dryRun: flag,
    concurrency: later,
    onEvent: callback,
    signal: later,
    ...REASON,
  },
  export: { checkOut: flag, env: object, ...REASON },
  cancel: { force: flag, operationId: later, unlessChanging: flag, ...REASON },
  settings: { labels: object, ...SINGLE_SETTINGS },
  set: { labels: object, ...SINGLE_SETTINGS, ...REASON },
  outputs: { showSecrets: flag, ...REASON },
  output: { showSecrets: flag, raw: flag, ...REASON },
  logs: { follow: flag, operationId: later, onLog: callback, signal: later },
  'state.pull': { version: later, ...REASON },
  'state.show': { version: later },
  'state.graph': { format: later, version: later },
  'state.push': { force: flag, ...REASON },
  'state.restore': { force: flag, ...REASON },
  'state.rm': EDIT,
  'state.mv': EDIT,
  'state.taint': EDIT,
  'state.untaint': EDIT,
  list: { ...FILTER, show: texts },
  countBy: FILTER,
  search: { type: text, labels: object },
  'tempeh.refresh': { labels: object, targets: texts, ...CREDENTIALS, ...REASON },
  check: { full: flag, ...REASON },
  'tempeh.check': { name: text, labels: object, full: flag, ...REASON },
  'schedules.set': {
    every: duration,
    cron: text,
    timeZone: text,
    instance: later,
    labels: object,
    concurrency: later,
    spread: duration,
    timeout: duration,
    ...REASON,
  },
  'schedules.remove': REASON,
  'tokens.create': {
    role: later,
    labels: object,
    pools: texts,
    expires: z.string('a duration such as "90d"'),
    ...REASON,
  },
  'tokens.revoke': REASON,
  'sessions.end': REASON,
  audit: { instance: text, since: text, by: text },
  up: {
    file: text,
    names: texts,
    labels: object,
    changed: flag,
    upgrade: flag,
    saveAs: text,
    reviewed: text,
    takeOver: flag,
    ...PACE,
    ...RUN,
  },
  down: { file: text, ...RUN },
  rollout: { labels: object, takeOver: flag, ...PACE, ...SPEC, ...SHAPE, ...RUN },
  undo: { ...CREDENTIALS, ...RUN },
  pause: REASON,
  resume: REASON,
  'run.approve': REASON,
  'run.cancel': REASON,
  watch: { onEvent: callback, signal: later },
  gc: { retention: duration, dryRun: flag, ...REASON },
  rotateKey: { retire: flag, ...REASON },
  applyInstance: { ...ACTIVITY, ...MODULE, providers: object, settings: object },
  refreshInstance: ACTIVITY,
  destroyInstance: ACTIVITY,
};

type Call = keyof typeof OPTIONS;

/** Makes a call fail to compile if the type of its options has one that the table lacks. */
type Listed<C extends Call, T> = { [Unlisted in Exclude<keyof T, keyof (typeof OPTIONS)[C]>]: never };

export type CheckOptions = <C extends Call, T>(call: C, options: T & Listed<C, T>) => void;

const schemas = new Map<Call, z.ZodMiniType>();

function schemaOf(call: Call): z.ZodMiniType {
  const known: z.core.$ZodShape = OPTIONS[call];
  // An unknown option that is undefined asks for nothing, so callers may spread what they have.
  const schema = schemas.get(call) ?? z.catchall(z.partial(z.object(known)), z.undefined());
  schemas.set(call, schema);
  return schema;
}

/** Types do not reach a JavaScript caller, and an ignored `targets` or `preview` would change what was meant to stay. */
export const checkOptions: CheckOptions = (call, options) => {
  const issue = z.safeParse(schemaOf(call), options).error?.issues[0];
  if (!issue) return;
  if (issue.path.length === 0) throw invalid(`The options of ${call}() must be an object.`);
  const [name, known] = [String(issue.path[0]), Object.keys(OPTIONS[call])];
  if (!known.includes(name)) throw invalid(`${call}() has no option ${quoted(name)}. It takes ${known.join(', ')}.`);
  throw invalid(`In ${call}(), ${name} must be ${issue.message}.`);
};
