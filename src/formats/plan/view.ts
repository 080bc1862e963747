import { compareAddresses } from '../../model/address.js';
import { type Action, type Change, countChanges, describeCounts, type PlanView } from '../../model/changes.js';
import { printable } from '../../model/printable.js';
import { REDACTED } from '../../model/secrets.js';
import { Mask, type View } from '../state/mask.js';
import { INDENT, labeller } from '../state/print.js';
import { attributeChanges, type MapDelta, objectDelta } from './delta.js';
import { actionOf, parsePlan, type ResourceChange } from './document.js';
import { headingOf, symbolOf } from './headings.js';
import { viewInvocation } from './invocations.js';
import { plannedOutputs, viewOutput } from './outputs.js';
import { DeltaPrinter } from './print-delta.js';
import { secretsInPlan } from './secrets.js';

export type { View };

const SUMMARY_ORDER: Action[] = ['import', 'move', 'create', 'update', 'replace', 'delete', 'forget', 'read'];

interface Viewed {
  resource: ResourceChange;
  change: Change;
  delta: MapDelta;
  /** Why a key in its address is hidden. */
  keyHidden: string | undefined;
}

/** Adds the plan's own sensitive values to `view.secrets`, so that their unmarked copies are masked too. */
export function viewPlan(showJson: Uint8Array, view: View): PlanView {
  const plan = parsePlan(showJson);
  view.secrets.add(secretsInPlan(plan, view));
  const mask = new Mask(view);
  const printer = new DeltaPrinter(mask);

  let resources = (plan.resource_changes ?? [])
    .flatMap((resource) => viewResource(resource, mask) ?? [])
    .sort(
      ({ change: a }, { change: b }) =>
        compareAddresses(a.address, b.address) || compareAddresses(a.deposed ?? '', b.deposed ?? ''),
    );
  const outputs = plannedOutputs(plan, view).flatMap((output) => viewOutput(output, mask) ?? []);
  const actions = (plan.action_invocations ?? [])
    .map((planned) => viewInvocation(planned, mask, printer))
    .sort((a, b) => compareAddresses(a.lines.join(), b.lines.join()));
  // A check block reads its data source again in every apply, which is no reason to have one.
  const changed =
    outputs.length + actions.length > 0 ||
    resources.some(({ change }) => change.reason !== 'read_because_check_nested');
  if (!changed) resources = [];
  const changes = resources.map(({ change }) => change);

  const sections = resources.map((resource) => printResource(resource, printer));
  sections.push(...actions.map(({ lines }) => lines));
  if (outputs.length > 0) {
    const label = labeller(outputs.map(({ change }) => change.name));
    const lines = outputs.flatMap(({ change, delta }) => printer.member(label(change.name), delta));
    sections.push(['Changes to outputs:', ...lines.map((line) => `  ${line}`)]);
  }
  const toInvoke = actions.length > 0 ? ` Actions: ${actions.length} to invoke.` : '';
  sections.push([changed ? summarize(changes) + toInvoke : 'No changes.']);
  return {
    changed,
    changes,
    outputs: outputs.map(({ change }) => change),
    ...(actions.length > 0 && {
      actions: actions.map(({ invocation }) => invocation),
      actionArguments: actions.map(({ given }) => given),
    }),
    text: printable(sections.map((lines) => lines.join('\n')).join('\n\n')),
  };
}

function viewResource(resource: ResourceChange, mask: Mask): Viewed | undefined {
  const action = actionOf(resource);
  if (!action) return undefined;
  const { address, deposed, previous_address: previous, change: values } = resource;
  // A forgotten object keeps its values, though the plan gives it none.
  const delta = objectDelta(action === 'forget' ? { ...values, after: values.before } : values, mask);
  const change: Change = {
    address: mask.address(address),
    action,
    reason: resource.action_reason ?? null,
    ...(deposed ? { deposed } : {}),
    ...(previous && previous !== address ? { previousAddress: mask.address(previous) } : {}),
    ...(values.importing ? { importing: true } : {}),
    ...(action === 'replace' && values.actions.includes('forget') ? { forgetsOld: true } : {}),
    attributes: attributeChanges(delta),
  };
  const keyHidden = change.address.includes(REDACTED) ? mask.whyHidden(address.slice(address.indexOf('['))) : undefined;
  return { resource, change, delta, keyHidden };
}

function printResource({ resource, change, delta, keyHidden }: Viewed, printer: DeltaPrinter): string[] {
  const { actions } = resource.change;
  const keyword = resource.mode === 'data' ? 'data' : 'resource';
  return [
    ...headingOf(change, actions),
    ...(keyHidden ? [`  # (its key is hidden: ${keyHidden})`] : []),
    `${symbolOf(change, actions)} ${keyword} "${resource.type}" "${resource.name}" {`,
    ...(change.action === 'update' && change.attributes.length === 0
      ? [`${INDENT}    # (no value changes; the engine updates its record, such as which values are sensitive)`]
      : []),
    ...printer.members(delta).map((line) => `${INDENT}  ${line}`),
    `${INDENT}}`,
  ];
}

function summarize(changes: Change[]): string {
  const imports = changes.filter(({ action, importing }) => importing && action !== 'import');
  const actions = [...changes.map(({ action }) => action), ...imports.map((): Action => 'import')];
  actions.sort((a, b) => SUMMARY_ORDER.indexOf(a) - SUMMARY_ORDER.indexOf(b));
  return `Plan: ${describeCounts(countChanges(actions.map((action) => ({ action }))))}.`;
}
