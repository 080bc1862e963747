// Whether the engine's version suits the module and the state that it is about to plan with.

import { join } from 'node:path';
import { namesIn } from '../engine/cache-files.js';
import { filesInEffect } from '../formats/module/config-files.js';
import { readStateHeader } from '../formats/state/header.js';
import { has, isOlder, titleOf } from '../model/engines.js';
import { invalid } from '../model/errors.js';
import type { Diagnostic } from '../model/events.js';
import type { PinnedSpec } from '../model/pinned-spec.js';
import type { Prepared } from './stages.js';

/** An OpenTofu that does not know `.tofu` files passes them over, and would plan to delete all that they declare. */
export async function refuseUnreadFiles({ context: { engine, cwd }, workspace }: Prepared): Promise<void> {
  if (engine.name !== 'tofu' || has(engine, 'tofuFiles')) return;
  const names = filesInEffect(await namesIn(join(cwd, workspace.view.moduleDir)), 'tofu');
  const unread = names.find((name) => /\.tofu(\.json)?$/.test(name));
  if (!unread) return;
  throw invalid(
    `${titleOf(engine)} does not read the module's ${unread}. Give 1.8.0 or later with --engine-version, or use only .tf files.`,
  );
}

/** The engines read a state from a later version without a word, and drop from it what they do not know. */
export async function downgradeWarnings({ context: { engine }, state, request, workspace }: Prepared) {
  const { deployment } = request.history;
  const writer = state && readStateHeader(state).engineVersion;
  if (!writer || !deployment || !isOlder(engine.version, writer, 2)) return [];
  // A state does not say which engine wrote it, and the two number their versions independently.
  const { spec } = await workspace.store.getJsonBlob<PinnedSpec>(deployment);
  if (spec.engine !== engine.name) return [];
  const warning: Diagnostic = {
    severity: 'warning',
    summary: `${titleOf(engine)} is older than ${writer}, which wrote the state`,
    detail:
      'An apply drops from the state whatever the older version does not know. `tempeh history` keeps the state as ' +
      `it is now. To stay on the later version, give --engine-version ${writer}.`,
  };
  return [warning];
}
