// Mends for the saved plans of engine versions with a known fault. A plan file's layout is no promise of the engines',
// but each mend is for a closed range of versions, whose layout can no longer change. See `model/engines.ts`.

import { readFile, writeFile } from 'node:fs/promises';
import { unzipSync, zipSync } from 'fflate';
import { TempehError } from '../model/errors.js';
import { textOf } from '../model/text.js';
import { fieldOf, fieldsOf } from './proxy/wire.js';

// From the engines' planfile.proto.
const OUTPUT_CHANGES = 4;
const OUTPUT_NAME = 1;
const ERRORED = 20;
/** Field 25, `applyable`, set to true. Of a field that comes twice, the last counts. */
const APPLYABLE = Buffer.of(0xc8, 0x01, 0x01);

/** Takes off the mark with which the engine refuses to apply a plan that ended in an error. */
export function clearError(planFile: string): Promise<void> {
  return editPlan(planFile, (plan) => without(plan, (number) => number === ERRORED));
}

export function markApplyable(planFile: string): Promise<void> {
  return editPlan(planFile, (plan) => Buffer.concat([plan, APPLYABLE]));
}

/** Drops the planned value of a root output, so that the apply works it out again. */
export function unplanOutput(planFile: string, name: string): Promise<void> {
  return editPlan(planFile, (plan) =>
    without(plan, (number, value) => number === OUTPUT_CHANGES && textOf(fieldOf(value, OUTPUT_NAME)) === name),
  );
}

function without(plan: Buffer, drops: (number: number, value: Buffer) => boolean): Buffer {
  return Buffer.concat([...fieldsOf(plan)].flatMap(({ number, value, raw }) => (drops(number, value) ? [] : [raw])));
}

async function editPlan(planFile: string, edit: (plan: Buffer) => Buffer): Promise<void> {
  const entries = unzipSync(await readFile(planFile));
  if (!entries.tfplan) throw new TempehError('engine', 'The saved plan is not as this engine writes one. Plan again.');
  // The file is read once and then removed, so compressing it would not pay.
  await writeFile(planFile, zipSync({ ...entries, tfplan: edit(Buffer.from(entries.tfplan)) }, { level: 0 }));
}
