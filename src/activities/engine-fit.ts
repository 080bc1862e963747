// Whether the engine's version suits the module and the state that it is about to plan with.

import { join } from 'node:path';
import { namesIn } from '../engine/cache-files.js';
import { sees } from '../engine/sandbox/reach.js';
import { filesInEffect } from '../formats/module/config-files.js';
import { readStateHeader } from '../formats/state/header.js';
import { has, isOlder, titleOf } from '../model/engines.js';
import { invalid, unlessDamaged } from '../model/errors.js';
import type { Diagnostic } from '../model/events.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { Prepared } from './stages.js';

/** An OpenTofu that does not know `.tofu` files passes them over, and would plan to delete all that they declare. */
export async function refuseUnreadFiles({ context, workspace }: Prepared): Promise<void> {
  const { engine, cwd } = context;
  if (engine.name !== 'tofu' || has(engine, 'tofuFiles')) return;
  const folder = join(cwd, workspace.view.moduleDir);
  const names = filesInEffect(sees(context, folder) ? await namesIn(folder) : [], 'tofu');
  const unread = names.find((name) => /\.tofu(\.json)?$/.test(name));
  if (!unread) return;
  throw invalid(
    `${titleOf(engine)} does not read the module's ${unread}. Give 1.8.0 or later with --engine-version, or use only .tf files.`,
  );
}

/** For a plan that moves an instance back. The engines read a later version's state without a word. */
export async function downgradeWarnings(prepared: Prepared): Promise<Diagnostic[]> {
  const { context, state, request, workspace, pinned } = prepared;
  const { engine } = context;
  const { deployment } = request.history;
  const writer = state && readStateHeader(state).engineVersion;
  if (!writer || !deployment || !isOlder(engine.version, writer, 2)) return [];
  // The two engines number their versions independently, and a state does not say which of them wrote it.
  const before = (await unlessDamaged(workspace.store.getJsonBlob<PinnedSpec>(deployment)))?.spec;
  if (before?.engine !== engine.name || before.engineVersion === pinned.spec.engineVersion) return [];
  const summary = `${titleOf(engine)} is older than ${writer}, which wrote the state`;
  const detail =
    'It drops from the state whatever it does not know, so read this plan with care. ' +
    '`tempeh history` keeps the state as it is now.';
  return [{ severity: 'warning', summary, detail }];
}
