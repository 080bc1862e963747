import { patched } from '@temporalio/workflow';

// Each is false while replaying what release 0.1.0 did.

/** Release 0.1.0 checked consent only as an operation began. */
export const checksLastMoment = (): boolean => patched('last-moment');

export const givesWayAgain = (): boolean => patched('give-way-again');

export const reportsFailedSweeps = (): boolean => patched('failed-sweeps');

export const tellsOfRuns = (): boolean => patched('run-notices');

/** Release 0.1.0 took any start's argument, and any signal to a run, at its word. */
export const checksSeals = (): boolean => patched('seals');

export const sweepsQuickly = (): boolean => patched('quick-checks');
