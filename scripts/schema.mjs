// Writes the instance's settings into schema/tempeh.schema.json, from their table. The rest of it is kept by hand.
// Usage: node scripts/schema.mjs [--check]. Build first. With --check it only says whether the file is up to date.
import { readFileSync, writeFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import { execaSync } from 'execa';
import { SETTINGS } from '#dist/model/instance-settings.js';

/** @import { Setting } from '#dist/model/instance-settings.js' */

const FILE = fileURLToPath(new URL('../schema/tempeh.schema.json', import.meta.url));
const schema = JSON.parse(readFileSync(FILE, 'utf8'));

/** @param {Setting} setting */
function schemaOf(setting) {
  const description = `${setting.help.replace(/^./, (first) => first.toUpperCase())}.`;
  const clearable = `${description} null clears it.`;
  switch (setting.type) {
    case 'flag':
      return { description, type: 'boolean' };
    case 'choice':
      return { description, enum: setting.choices };
    case 'count':
      return { description, type: 'integer', minimum: 0, maximum: setting.most };
    case 'duration':
      return { description: clearable, type: ['string', 'null'], pattern: '^([0-9]+[dhms])+$' };
    case 'addresses':
      return { description: clearable, $ref: '#/definitions/list' };
    case 'name':
      return { description: clearable, type: ['string', 'number', 'null'], pattern: schema.properties.name.pattern };
  }
}

const { instance } = schema.definitions;
const settings = Object.fromEntries(SETTINGS.map(([name, setting]) => [name, schemaOf(setting)]));
const others = Object.entries(instance.properties).filter(([key]) => !(key in settings));
const properties = { ...Object.fromEntries(others), ...settings };

if (!process.argv.includes('--check')) {
  instance.properties = properties;
  writeFileSync(FILE, JSON.stringify(schema, null, 2));
  execaSync('biome', ['format', '--write', FILE], { preferLocal: true });
} else if (!isDeepStrictEqual(properties, instance.properties)) {
  console.error("The manifest's schema is behind the table of settings. Run: node scripts/schema.mjs");
  process.exit(1);
}
