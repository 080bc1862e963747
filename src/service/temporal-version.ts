// What Tempeh needs of a Temporal server. One that reports no version is taken to be recent.

/** Update-with-start, which carries every request, is on by default from here. */
export const NEEDED_TEMPORAL = '1.26.2';
/** So is task priority. An older server takes the priority and ignores it. */
const PRIORITY_TEMPORAL = '1.31';

export const isTooOld = (version: string | undefined): boolean => isBefore(version, NEEDED_TEMPORAL);

/** What works less well on this server, if anything. */
export function shortcomingOf(version: string | undefined): string | undefined {
  if (!isBefore(version, PRIORITY_TEMPORAL)) return undefined;
  return `Temporal ${version} has no task priority by default, so a person's operation may wait behind scheduled checks. ${PRIORITY_TEMPORAL} and later have it`;
}

function isBefore(version: string | undefined, least: string): boolean {
  const release = /^v?([1-9]\d*\.\d+(\.\d+)?)/.exec(version ?? '')?.[1];
  return release !== undefined && release.localeCompare(least, 'en', { numeric: true }) < 0;
}
