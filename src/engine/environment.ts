import { reservedEnvName } from '../model/environment.js';

/** A spec may set these, but the worker's own values are not meant for anyone's module. */
const WORKERS_OWN = /^(TEMPORAL_|TF_VAR_|(PWD|OLDPWD|SSH_ASKPASS)$)/;

/** The engine has no terminal, so these only need to rule out dialogs and turn a prompt into a clear error. */
const UNATTENDED = {
  CHECKPOINT_DISABLE: '1',
  TF_IN_AUTOMATION: '1',
  TF_INPUT: '0',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
};

/** The whole environment of the engine and its providers. */
export function engineEnvironment(
  workerEnv: NodeJS.ProcessEnv,
  specEnv: Record<string, string>,
): Record<string, string> {
  const env: Record<string, string> = {};
  for (const [name, value] of Object.entries(workerEnv)) {
    if (value !== undefined && !reservedEnvName(name) && !WORKERS_OWN.test(name)) env[name] = value;
  }
  // An askpass program is usually a script that prints a token, but an editor's opens a dialog.
  if (env.VSCODE_GIT_ASKPASS_MAIN !== undefined) delete env.GIT_ASKPASS;
  for (const [name, value] of Object.entries(specEnv)) if (!reservedEnvName(name)) env[name] = value;
  return { ...env, ...UNATTENDED };
}
