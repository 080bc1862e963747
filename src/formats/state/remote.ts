/** The oldest that writes this format, so that every engine reads it. */
const WRITER = '0.12.0';

/** A state of only the outputs whose values are given, for `terraform_remote_state`. Numbers keep every digit. */
export function remoteState(outputs: Record<string, { json?: string; type?: unknown }>, serial: number): string {
  const members = Object.entries(outputs).flatMap(([name, { json, type = 'dynamic' }]) =>
    json === undefined ? [] : `${JSON.stringify(name)}:{"value":${json},"type":${JSON.stringify(type)}}`,
  );
  return `{"version":4,"terraform_version":"${WRITER}","serial":${serial},"lineage":"tempeh","outputs":{${members.join()}},"resources":[]}`;
}
