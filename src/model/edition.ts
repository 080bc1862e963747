/**
 * Which rules decide what a module sees: its files, its working directory, its lock file and its programs. Other rules
 * could give the same spec another plan, so an instance keeps its edition until `--upgrade`.
 *
 * 1. Release 0.1.0's. A stored spec with no edition has this one.
 * 2. A wrapped module's files are also in the working directory, and its lock file counts. A copy follows
 *    `.terraformignore` and keeps links. Programs find no repository above the workdir, and may run an engine.
 */
export type Edition = 1 | 2;

export const LATEST_EDITION: Edition = 2;

export const editionOf = ({ edition = 1 }: { edition?: Edition | undefined }): Edition => edition;
