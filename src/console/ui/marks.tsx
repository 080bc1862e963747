// Each state has a tone, an icon and a word, so that none is told by its colour alone.

import {
  ArrowRight,
  Ban,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleHelp,
  CirclePause,
  CircleSlash,
  CircleX,
  Equal,
  Eye,
  EyeOff,
  FileDiff,
  FileText,
  FileWarning,
  GitCompareArrows,
  HeartCrack,
  Import,
  LoaderCircle,
  Lock,
  type LucideIcon,
  Minus,
  Pencil,
  Play,
  Plus,
  Replace,
  Timer,
  Trash2,
  Undo2,
  UserCheck,
  Zap,
} from 'lucide-react';
import type { Verb } from '../../model/changes.js';
import type { Status } from '../../model/status.js';
import type { RunStatus } from '../../service/fleet/types.js';
import type { Schedule } from '../../service/types.js';
import type { OperationView, ResourceProgress, RunCell } from '../../service/views/types.js';
import { sentenceCase } from './words.js';

export type Tone = 'good' | 'bad' | 'warn' | 'wait' | 'busy' | 'idle';

export type State =
  | Status
  | RunStatus
  | RunCell['outcome']
  | OperationView['state']
  | ResourceProgress['phase']
  | Schedule['status']
  | Verb
  | 'accepted'
  | 'refused'
  | 'queued'
  | 'tainted';

const BUSY: Mark = ['busy', LoaderCircle];
const GOOD: Mark = ['good', CircleCheck];
const FAILED: Mark = ['bad', CircleX];
const NOT_YET: Mark = ['idle', CircleDashed];
const UNKNOWN: Mark = ['idle', CircleHelp];
type Mark = [Tone, LucideIcon];

const MARKS: Record<State, Mark> = {
  ...{ planning: BUSY, applying: BUSY, refreshing: BUSY, destroying: BUSY, running: BUSY, started: BUSY },
  ...{ 'rolling-back': BUSY, cancelling: BUSY, sweeping: BUSY, baking: ['busy', Timer] },
  ...{ ready: GOOD, succeeded: GOOD, applied: GOOD, done: GOOD, active: GOOD, accepted: GOOD },
  ...{ failed: FAILED, stopped: FAILED, refused: ['bad', Ban], unhealthy: ['bad', HeartCrack] },
  ...{ new: NOT_YET, pending: NOT_YET, waiting: NOT_YET, queued: NOT_YET, deferred: NOT_YET },
  ...{ unseen: UNKNOWN, unknown: UNKNOWN, missing: ['warn', CircleHelp] },
  interrupted: ['bad', Zap],
  'cut-off': ['bad', Zap],
  damaged: ['bad', FileWarning],
  'awaiting-approval': ['wait', UserCheck],
  'checked-out': ['wait', Lock],
  paused: ['wait', CirclePause],
  drifted: ['warn', GitCompareArrows],
  incomplete: ['warn', CircleAlert],
  abandoned: ['warn', CircleAlert],
  tainted: ['warn', CircleAlert],
  'plan-changed': ['warn', FileDiff],
  blocked: ['warn', Ban],
  'rolled-back': ['warn', Undo2],
  destroyed: ['idle', Trash2],
  forgotten: ['idle', EyeOff],
  planned: ['idle', FileText],
  unchanged: ['idle', Equal],
  cancelled: ['idle', CircleSlash],
  skipped: ['idle', CircleSlash],
  'not-run': ['idle', CircleSlash],
  create: ['good', Plus],
  update: ['warn', Pencil],
  replace: ['bad', Replace],
  delete: ['bad', Minus],
  forget: ['bad', EyeOff],
  invoke: ['bad', Play],
  import: ['busy', Import],
  move: ['busy', ArrowRight],
  read: ['idle', Eye],
};

/** A later release may have a word that this page lacks. */
const markOf = (state: string): Mark => (Object.hasOwn(MARKS, state) ? MARKS[state as State] : UNKNOWN);

export const toneOf = (state: string): Tone => markOf(state)[0];

export function StateIcon({ state }: { state: string }) {
  const mark = markOf(state);
  const [tone, Icon] = mark;
  return <Icon aria-hidden className={`mark ${tone} ${mark === BUSY ? 'spins' : ''}`} />;
}

export function Badge({ state, text = sentenceCase(state) }: { state: string; text?: string }) {
  return (
    <span className={`badge ${toneOf(state)}`}>
      <StateIcon state={state} />
      {text}
    </span>
  );
}

/** How a request ended. That is read later too, when its plan may no longer wait. */
export function ResultBadge({ state }: { state: string }) {
  return <Badge state={state} text={state === 'awaiting-approval' ? 'Saved for approval' : undefined} />;
}
