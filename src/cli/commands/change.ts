import type { Command } from 'commander';
import type { ApplyResult, Instance } from '../../index.js';
import { invalid, TempehError } from '../../model/errors.js';
import { asking } from '../asking.js';
import {
  auditedCommand,
  type CredentialFlags,
  credentialsOf,
  importsOf,
  many,
  type PlanFlags,
  pairs,
  planOf,
  wholeNumber,
  withCredentialFlags,
  withPlanFlags,
} from '../flags.js';
import { renderApprovals } from '../render/approvals.js';
import { renderDismissed, renderDoubts, renderRecoveryHint, renderStatus } from '../render/instance.js';
import { renderApplied, renderRefreshed } from '../render/result.js';
import { canAsk, needsConsent, print, printJson, report, say } from '../terminal.js';
import { watching } from '../watch.js';

interface Flags {
  json?: boolean;
  reason?: string;
  yes?: boolean;
  detailedExitcode?: boolean;
}

type RefreshFlags = Flags & CredentialFlags & { target?: string[]; label?: string[] };

const YES = ['-y, --yes', 'go ahead without asking'] as const;

export function addChangeCommands(program: Command): void {
  withPlanFlags(auditedCommand(program, 'plan <name>', 'show what would change, and save that plan for `approve`'))
    .option('--preview', 'show the plan and save nothing')
    .option('--detailed-exitcode', 'exit 2 if there are changes')
    .action(plan);
  withPlanFlags(auditedCommand(program, 'apply <name>', 'create or change an instance: plan, ask, and apply'))
    .option(...YES)
    .option('--detach', 'return once a worker has taken it, and do not wait for the end')
    .action(apply);
  auditedCommand(
    program,
    'approve <name> <plan-id>',
    'apply a saved plan, or give it one of the approvals that it needs',
  ).action(approve);
  auditedCommand(program, 'reject <name> <plan-id>', 'drop a saved plan').action(reject);
  withCredentialFlags(
    auditedCommand(program, 'refresh [name]', 'read the real resources into the state, and report drift'),
  )
    .option('--label <key=value>', 'refresh every instance with this label, in place of a name', many)
    .option('--target <address>', 'refresh only this and what it needs', many)
    .option('--detailed-exitcode', 'exit 2 if there is drift')
    .action((name: string | undefined, flags: RefreshFlags) => {
      if ((name === undefined) === (flags.label === undefined)) throw invalid('Give refresh either a name or --label.');
      return name === undefined ? refreshLabelled(flags) : refresh(name, flags);
    });
  withCredentialFlags(
    auditedCommand(program, 'rollback <name>', 'return it to an earlier spec and pins: plan, ask, and apply'),
  )
    .option(
      '--to <version>',
      'a state version, from `tempeh history` (default: the last with another spec)',
      wholeNumber,
    )
    .option(...YES)
    .action(rollback);
  withCredentialFlags(auditedCommand(program, 'destroy <name>', "destroy all of an instance's resources"))
    .option(...YES)
    .option('--no-refresh', 'plan without reading the real resources first')
    .action(destroy);
  withCredentialFlags(
    auditedCommand(
      program,
      'recover <name>',
      'show what a crash left in doubt and finish the run, or restore a damaged record',
    ),
  )
    .option('--retry', 'repeat the changes that are in doubt and not imported')
    .option('--import <address=id>', 'take in an object that turned out to exist', many)
    .option('--dismiss', 'only clear the interruption, and finish nothing')
    .option('-y, --yes', 'do not ask, even if the rest goes beyond the approved plan')
    .action(recover);
}

function plan(name: string, flags: Flags & PlanFlags & { preview?: boolean }): Promise<void> {
  return watching(name, flags, async (instance, watch) => {
    const made = await instance.plan({ ...(await planOf(flags)), ...watch, preview: flags.preview });
    if (flags.json) await printJson(made);
    else if (made.approvals)
      print(
        `\nSaved as plan ${made.planId}. ${renderApprovals(made.approvals)} To give one: tempeh approve ${name} ${made.planId}`,
      );
    else if (made.changed && made.planId)
      print(`\nSaved as plan ${made.planId}. To apply it: tempeh approve ${name} ${made.planId}`);
    if (flags.detailedExitcode && (made.changed || made.approvals)) process.exitCode = 2;
  });
}

function apply(name: string, flags: Flags & PlanFlags & { detach?: boolean }): Promise<void> {
  return watching(name, flags, async (instance, watch, atPrompt) => {
    const asked = { ...(await planOf(flags)), ...watch };
    const options = { ...asked, confirm: flags.yes ? undefined : atPrompt };
    if (!flags.yes && !canAsk()) {
      const preview = await instance.plan({ ...asked, preview: true });
      if (preview.changed) throw needsConsent(`Applying ${name}`);
      if (flags.json) await printJson({ changed: false, plan: preview });
    } else if (flags.detach) {
      const started = await instance.apply({ ...options, detach: true });
      await report(
        flags,
        { operationId: started.operationId },
        () => `Started operation ${started.operationId}. Follow it with: tempeh logs ${name} -f`,
      );
    } else await reportApplied(instance, await instance.apply(options), flags);
  });
}

function approve(name: string, planId: string, flags: Flags): Promise<void> {
  return watching(name, flags, async (instance, watch) =>
    reportApplied(instance, await instance.approve(planId, watch), flags),
  );
}

function reject(name: string, planId: string, flags: Flags): Promise<void> {
  return asking(name, async (tempeh) => {
    await tempeh.instance(name).reject(planId, { reason: flags.reason });
    await report(flags, { name, rejected: planId }, () => `Rejected plan ${planId} of ${name}.`);
  });
}

function refresh(name: string, flags: RefreshFlags): Promise<void> {
  return watching(name, flags, async (instance, watch) => {
    const result = await instance.refresh({ ...(await credentialsOf(flags)), ...watch, targets: flags.target });
    await report(flags, result, () => renderRefreshed(name, result));
    if (flags.detailedExitcode && result.drift.length > 0) process.exitCode = 2;
  });
}

function refreshLabelled(flags: RefreshFlags): Promise<void> {
  return asking(undefined, async (tempeh) => {
    const options = { ...(await credentialsOf(flags)), labels: pairs('--label', flags.label), targets: flags.target };
    const results = await tempeh.refresh({ ...options, reason: flags.reason });
    const describe = (one: (typeof results)[number]) =>
      'error' in one ? `${one.name} failed: ${one.error.message}` : renderRefreshed(one.name, one);
    await report(flags, results, async () => (await Promise.all(results.map(describe))).join('\n'));
    if (results.some((one) => 'error' in one)) process.exitCode = 1;
    else if (flags.detailedExitcode && results.some((one) => 'drift' in one && one.drift.length > 0))
      process.exitCode = 2;
  });
}

function destroy(name: string, flags: Flags & CredentialFlags & { refresh: boolean }): Promise<void> {
  return watching(name, flags, async (instance, watch, atPrompt) => {
    if (!flags.yes && !canAsk()) {
      await instance.status();
      throw needsConsent(`Destroying ${name}`);
    }
    const options = { ...(await credentialsOf(flags)), ...watch, refresh: flags.refresh };
    await reportApplied(
      instance,
      await instance.destroy({ ...options, confirm: flags.yes ? undefined : atPrompt }),
      flags,
    );
  });
}

function rollback(name: string, flags: Flags & CredentialFlags & { to?: number }): Promise<void> {
  return watching(name, flags, async (instance, watch, atPrompt) => {
    if (!flags.yes && !canAsk()) {
      await instance.status();
      throw needsConsent(`Rolling ${name} back`);
    }
    const options = {
      ...(await credentialsOf(flags)),
      ...watch,
      to: flags.to,
      confirm: flags.yes ? undefined : atPrompt,
    };
    await reportApplied(instance, await instance.rollback(options), flags);
  });
}

function recover(
  name: string,
  flags: Flags & CredentialFlags & { retry?: boolean; dismiss?: boolean; import?: string[] },
): Promise<void> {
  return watching(name, flags, async (instance, watch, atPrompt) => {
    const { retry, dismiss, yes } = flags;
    const status = await instance.status();
    if (status.status === 'damaged') {
      await instance.recover({ reason: flags.reason });
      const repaired = await instance.status();
      return report(
        flags,
        repaired,
        async () => `Restored the record of ${name}. No resource was changed.\n\n${await renderStatus(repaired)}`,
      );
    }
    if (status.interruption && !retry && !dismiss && !flags.import && !yes) {
      return report(flags, status, () => `${renderDoubts(status)}\n\n${renderRecoveryHint(status)}`);
    }
    if (status.interruption && !dismiss) say(`${renderDoubts(status)}\n`);
    const unasked = async ({ planId }: { planId: string | null }) => {
      const message = `What is left to do goes beyond the plan that was approved. Review it, then run \`tempeh approve ${name} ${planId}\`.`;
      throw new TempehError('refused', message);
    };
    const confirm = yes ? undefined : canAsk() ? atPrompt : unasked;
    const result = await instance.recover({
      ...(await credentialsOf(flags)),
      ...watch,
      retry,
      dismiss,
      imports: importsOf(flags.import),
      confirm,
    });
    if (dismiss) await report(flags, { name, dismissed: true }, () => renderDismissed(status));
    else await reportApplied(instance, result, flags);
  });
}

async function reportApplied(instance: Instance, result: ApplyResult, flags: Flags): Promise<void> {
  const { name } = instance;
  const outputs = await instance.outputs();
  await report(flags, { name, ...result, outputs }, () => renderApplied(name, result, outputs));
}
