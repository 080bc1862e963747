import type { Invocation } from '../../model/changes.js';
import type { Mask } from '../state/mask.js';
import { INDENT } from '../state/print.js';
import { attributeChanges, objectDelta } from './delta.js';
import type { ActionInvocation } from './document.js';
import type { DeltaPrinter } from './print-delta.js';

/** One planned run of an action, and its lines in the plan's text. */
export function viewInvocation(planned: ActionInvocation, mask: Mask, printer: DeltaPrinter) {
  const { type, name, lifecycle_action_trigger: cause } = planned;
  const address = mask.address(planned.address);
  const trigger = cause && {
    address: mask.address(cause.triggering_resource_address),
    event: cause.action_trigger_event.replace(/\B[A-Z]/g, '_$&').toLowerCase(),
  };
  const config = objectDelta(
    { after: planned.config_values, after_sensitive: planned.config_sensitive, after_unknown: planned.config_unknown },
    mask,
  );
  const invocation: Invocation = { address, ...(trigger && { trigger }) };
  const lines = [
    `  # ${address} will be invoked`,
    ...(trigger ? [`  # (on ${trigger.event} of ${trigger.address})`] : []),
    `  ! action "${type}" "${name}" {`,
    ...printer.members(config).map((line) => `${INDENT}  ${line}`),
    `${INDENT}}`,
  ];
  return { invocation, lines, given: { address, attributes: attributeChanges(config) } };
}
