// A request's input is encrypted, so only the store can say whether it brings anything that needs approvals.

import { newCredentialsRefusal } from '../model/approvals.js';
import type { BlobId } from '../model/spec.js';
import type { Operation } from './operation.js';
import { store } from './proxies.js';

/** Whether its input asks for anything but the pinned spec `deployment`. */
export async function amends({ instance, request: { input } }: Operation, deployment: BlobId | undefined) {
  return input !== undefined && store.amends({ name: instance.name, input, deployment });
}

/** A refresh stores the credentials that it is given, and has no plan for anyone to approve. */
export async function refuseNewCredentials(op: Operation): Promise<void> {
  const { name, deployment } = op.instance.record;
  if (await amends(op, deployment)) throw newCredentialsRefusal(name, op.request.kind);
}
