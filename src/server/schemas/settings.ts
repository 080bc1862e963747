import * as z from 'zod';
import { SETTINGS, type Setting } from '../../model/instance-settings.js';
import { count, mapOf, name, names, strict, text, texts } from './common.js';

function schemaOf(setting: Setting): z.ZodType {
  switch (setting.type) {
    case 'flag':
      return z.boolean();
    case 'choice':
      return z.enum(setting.choices);
    case 'count':
      return count.max(setting.most);
    case 'duration':
      return count.nullable();
    case 'name':
      return name.nullable();
    case 'addresses':
      return texts.nullable();
  }
}

/** The shape of a `SettingsChange`. `parseSettingsChange` has the rest of its rules. */
export const settings = strict({
  labels: mapOf(text.nullable()).optional(),
  ...Object.fromEntries(SETTINGS.map(([, one]) => [one.field, schemaOf(one).describe(one.help).optional()])),
  dependsOn: names.optional(),
  manifest: strict({ id: name, labels: texts, ttlMs: count.optional() }).nullable().optional(),
});
