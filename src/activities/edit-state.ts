import { runEdit } from '../engine/edit-state.js';
import { editsBetween, instancesIn } from '../formats/state/edits.js';
import { Mask } from '../formats/state/mask.js';
import { addressCovers, toEngine, toUser } from '../model/address.js';
import { readdress } from '../model/doubt.js';
import { invalid, TempehError } from '../model/errors.js';
import type { OperationInput } from '../model/pinned-spec.js';
import { exemptionsFor } from '../model/protection.js';
import { checkEdit } from '../model/state-edit.js';
import type { Edited, EditRequest } from './contracts.js';
import type { Prepared } from './stages.js';

/** Has the engine edit the workdir's state. Nothing counts until `pullState` sends that state on. */
export async function editState(
  prepared: Prepared,
  request: EditRequest,
): Promise<{ found: Edited; edited: Prepared }> {
  const { workspace, context } = prepared;
  const { instance, input } = request;
  const given = input ? await workspace.store.getJsonBlob<OperationInput>(input) : {};
  const { action, addresses, version = request.version } = checkEdit(given.edit);
  if (version !== request.version) {
    throw new TempehError(
      'refused',
      `The state of ${instance} has gone from version ${version} to ${request.version} since the edit was shown. ` +
        'Nothing was changed. Run it again.',
    );
  }

  const view = workspace.learnSecrets();
  const before = prepared.state as Uint8Array;
  // The engine passes over an address that matches nothing, if another matches.
  const known = [...instancesIn(before).keys()];
  const unknown = (action === 'mv' ? addresses.slice(0, 1) : addresses).find(
    (address) => !known.some((other) => addressCovers(toEngine(address, view), other)),
  );
  if (unknown)
    throw invalid(`The state of ${instance} has nothing at ${unknown}. See \`tempeh state show ${instance}\`.`);

  const exit = await runEdit(context, {
    action,
    addresses: addresses.map((address) => toEngine(address, view)),
    state: before,
    varFiles: prepared.varFiles.map(({ path }) => path),
  });
  workspace.expectSuccess(exit);
  const after = exit.state as Uint8Array;
  const changes = editsBetween(before, after);
  const mask = new Mask(view);
  const found: Edited = {
    action,
    changed: changes.length > 0,
    changes: await workspace.store.putJsonBlob(
      changes.map((one) => readdress(one, (address) => mask.address(address))),
    ),
    exemptedBy: exemptionsFor(
      changes.map((one) => readdress(one, (address) => toUser(address, view))),
      request.exemptions,
    ),
  };
  return { found, edited: { ...prepared, state: after, stateRef: undefined } };
}
