import { withoutTokens } from '../../model/access.js';
import { type AuditEnding, type AuditFacts, endingOfFailure, SUCCEEDED, withoutKeys } from '../../model/audit.js';
import { messageOf, TempehError } from '../../model/errors.js';
import { addNote } from '../../store/audit.js';
import { newId } from '../ids.js';
import type { Session } from '../session.js';

// The caller's side of the audit trail.

export interface Audited extends AuditFacts {
  action: string;
  /** That under which a workflow will note its end. */
  id?: string | undefined;
  /** It goes ahead even if the trail cannot be written, since it may be the way out of a full disk or a runaway apply. */
  urgent?: true;
}

/** Errors that are in the trail already. */
const recorded = new WeakSet<Error>();

/**
 * Notes a request before `work` can change anything, and again when it has ended. `endingOf` gives nothing where a
 * workflow notes the end.
 */
export async function audited<T>(
  session: Session,
  request: Audited,
  work: (id: string) => Promise<T>,
  endingOf: (result: T, id: string) => (AuditEnding & AuditFacts) | undefined = () => SUCCEEDED,
): Promise<T> {
  const { id = session.requests.newId(`${request.action} ${request.instance}`) } = request;
  await (request.urgent ? noteIfAble : note)(session, { ...request, id });
  const result = await noteFailure(session, { ...request, id }, () => work(id));
  const ending = endingOf(result, id);
  if (ending) await noteIfAble(session, { ...request, id, ...ending });
  return result;
}

/** Notes a read that gives secrets out, before its caller has them. */
export async function revealing<T>(session: Session, request: Audited, read: () => Promise<T>): Promise<T> {
  const secrets = await noteFailure(session, request, read);
  // A server's caller has no other way to them, so the trail is whole.
  await (session.bounds ? note : noteIfAble)(session, { ...request, ...SUCCEEDED });
  return secrets;
}

/** Notes a request only if it fails. An error of another type means that its caller has merely stopped waiting. */
export async function noteFailure<T>(session: Session, request: Audited, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof TempehError && !recorded.has(error)) {
      recorded.add(error);
      await noteIfAble(session, {
        ...request,
        ...endingOfFailure({ code: error.code, message: withoutKeys(withoutTokens(error.message)) }),
      });
    }
    throw error;
  }
}

export function note({ store, by, reason }: Session, { urgent, id = newId(), ...facts }: Audited): Promise<void> {
  const at = new Date().toISOString();
  return addNote(store, { reason, ...facts, id, from: 'caller', at, by: facts.by ?? by });
}

/** Whoever has the key can read the store without Tempeh, so a store that is read-only need not refuse them. */
function noteIfAble(session: Session, request: Audited): Promise<void> {
  return note(session, request).catch((error) => {
    session.notice(`The audit trail lacks a note of this \`${request.action}\`. ${messageOf(error)}`);
  });
}
