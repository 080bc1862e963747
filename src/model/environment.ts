const RESERVED_PREFIXES = ['TEMPEH_', 'TF_CLI_ARGS', 'TF_LOG', 'TF_HTTP_', 'TF_PLUGIN_CACHE_'];
const RESERVED_NAMES = new Set([
  'TF_WORKSPACE',
  'TF_DATA_DIR',
  'TF_ENCRYPTION',
  'TF_REATTACH_PROVIDERS',
  'TF_STATE_PERSIST_INTERVAL',
  'TF_TEMP_LOG_PATH',
  'TF_INPUT',
  'TF_DISABLE_PLUGIN_TLS',
  'TF_PLUGIN_MAGIC_COOKIE',
  'PLUGIN_PROTOCOL_VERSIONS',
  'PLUGIN_CLIENT_CERT',
  'PLUGIN_UNIX_SOCKET_DIR',
]);

/**
 * Whether a spec's environment may not set this name: it belongs to Tempeh, or it would move the engine's state,
 * change its commands or make it log secrets.
 */
export function reservedEnvName(name: string): boolean {
  return RESERVED_NAMES.has(name) || RESERVED_PREFIXES.some((prefix) => name.startsWith(prefix));
}
