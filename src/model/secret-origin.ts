import { type PinnedSpec, secretEnv } from './pinned-spec.js';

/** Says, of a secret that turned up in an unmarked value, where it came from. The words hold no part of it. */
export function secretOrigin({ spec, snapshot }: Pick<PinnedSpec, 'spec' | 'snapshot'>, secret: string): string {
  const holds = (text: string) => text.includes(secret) || text.includes(JSON.stringify(secret).slice(1, -1));
  for (const [name, input] of Object.entries(spec.inputs)) {
    const { sensitive, ephemeral } = snapshot.info.variables[name] ?? {};
    const isSecret = input.secret || sensitive || ephemeral;
    if (isSecret && Object.values(input.value).some(holds)) return `it holds the secret input ${name}`;
  }
  const [variable] = Object.entries(secretEnv(spec)).find(([, value]) => value === secret) ?? [];
  if (variable) return `it holds --env ${variable}; use --plain-env if that is no secret`;
  const [provider] = Object.entries(spec.providers).find(([, settings]) => holds(settings)) ?? [];
  return provider ? `it holds a setting of the provider ${provider}` : 'it holds a value that is sensitive elsewhere';
}
