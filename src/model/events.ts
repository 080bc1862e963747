/** A diagnostic of the engine's `-json` output, reduced to the fields that Tempeh reads. */
export interface Diagnostic {
  severity: 'error' | 'warning';
  summary: string;
  detail?: string;
  address?: string;
  range?: { filename: string; start: { line: number } };
  snippet?: { context?: string | null; code: string; values?: { traversal: string; statement: string }[] };
}

/** One line of the engine's `-json` output. It may hold secrets. A line that is not JSON has the type `text`. */
export interface EngineEvent {
  type: string;
  '@message'?: string;
  diagnostic?: Diagnostic;
  hook?: {
    resource?: { addr: string; resource_type: string };
    action?: string;
    elapsed_seconds?: number;
    provisioner?: string;
    output?: string;
  };
}
