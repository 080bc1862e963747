import { type AuditEnding, type AuditFacts, actionOf, SUCCEEDED, withoutKeys } from '../../model/audit.js';
import { textOfCommit } from '../../model/inventory.js';
import { firstFew } from '../../model/lists.js';
import { commitIn, type OperationInput } from '../../model/pinned-spec.js';
import type { OperationCall, RunCall } from '../backend.js';
import type { StateChange } from '../types.js';
import type { Audited } from './record.js';

// What the audit trail says of a call. No value of an input, a secret or an import goes in.

const SHOWN = 20;

/** The parts that apply, as one text. */
export const detailOf = (...parts: unknown[]): string | undefined => parts.filter(Boolean).join(', ') || undefined;

const listed = (what: string, names: string[] = []) =>
  names.length > 0 && `${what} ${firstFew(names, SHOWN, withoutKeys)}`.trim();

const commitOf = (input: OperationInput = {}) => textOfCommit(commitIn(input));

/** `more` is what else its caller has to say of it. */
export function describeOperation(call: OperationCall, more?: string): Audited {
  const { name, kind, planId, rollback, upload, doubt, force, state, returnState } = call;
  const { edit, options = {} } = upload?.input ?? {};
  const imports = options.imports?.map(({ address }) => address);
  return {
    action: rollback ? 'rollback' : actionOf(kind, edit?.action),
    instance: name,
    planId,
    commit: commitOf(upload?.input),
    detail: detailOf(
      edit?.action === 'mv' ? edit.addresses.map(withoutKeys).join(' to ') : listed('', edit?.addresses),
      kind === 'checkout' && 'check out',
      rollback?.to && `to version ${rollback.to}`,
      listed('target', options.targets),
      listed('replace', options.replace),
      listed('import', imports),
      options.upgrade && 'upgrade',
      options.skipRefresh && 'no refresh',
      doubt,
      kind !== 'adopt' && state !== undefined && 'its own state',
      force && 'forced',
      returnState && 'gives the state out',
      more,
    ),
  };
}

export function describeStateChange({ added, removed }: StateChange): AuditEnding & AuditFacts {
  return { ...SUCCEEDED, detail: detailOf(listed('adds', added), listed('drops', removed)) };
}

export function describeRun({ request, saveAs }: RunCall): Audited {
  const { kind, steps, reviewed, undoes, takeOver } = request;
  const [commit, another] = new Set(steps.flatMap(({ input }) => commitOf(input) ?? []));
  return {
    action: actionOf(kind),
    // Each step's own entry has its commit.
    commit: another ? undefined : commit,
    detail: detailOf(
      saveAs && `dry run saved as ${saveAs}`,
      reviewed && `review ${reviewed}`,
      undoes && `undoes ${undoes.id}`,
      takeOver && 'take over',
      listed(
        'for',
        steps.map(({ name }) => name),
      ),
    ),
  };
}
