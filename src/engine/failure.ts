import type { Diagnostic } from '../model/events.js';

/** The engine ran and failed. `diagnostics` and `stderr` may hold secrets; the message does not. */
export class EngineFailure extends Error {
  override readonly name = 'EngineFailure';
  readonly diagnostics: Diagnostic[];
  readonly stderr: string;

  constructor(message: string, output: { diagnostics: Diagnostic[]; stderr: string }) {
    super(message);
    this.diagnostics = output.diagnostics;
    this.stderr = output.stderr;
  }
}
