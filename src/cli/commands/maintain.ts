import type { Command } from 'commander';
import { withTempeh } from '../connect.js';
import { auditedCommand } from '../flags.js';
import { renderGc, renderRotation } from '../render/maintenance.js';
import { report } from '../terminal.js';

export function addMaintainCommands(program: Command): void {
  auditedCommand(program, 'gc', 'remove old logs, journals and unused blobs; every state version stays')
    .option('--retention <duration>', 'keep everything younger than this (default: 30d)')
    .option('--dry-run', 'show what would go, and change nothing')
    .action((flags: { json?: boolean; reason?: string; retention?: string; dryRun?: boolean }) =>
      withTempeh(async (tempeh) => {
        const collected = await tempeh.gc({ retention: flags.retention, dryRun: flags.dryRun, reason: flags.reason });
        await report(flags, collected, () => renderGc(collected));
      }),
    );
  const key = program.command('key').description("manage the store's key");
  auditedCommand(key, 'rotate', 'encrypt the store with a new key; safe to interrupt and run again')
    .option('--retire', 'retire the old key even if a worker or an operation still depends on it')
    .action((flags: { json?: boolean; reason?: string; retire?: boolean }) =>
      withTempeh(async (tempeh) => {
        const rotation = await tempeh.rotateKey({ retire: flags.retire, reason: flags.reason });
        await report(flags, rotation, () => renderRotation(rotation));
      }),
    );
}
