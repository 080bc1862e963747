import type { ModuleInfo } from '../../model/spec.js';
import { type Constraint, parseConstraint } from '../files/constraint.js';

/** TypeScript source that describes a module's inputs and names its outputs. */
export async function moduleTypes(info: ModuleInfo): Promise<string> {
  const inputs: string[] = [];
  for (const [name, variable] of Object.entries(info.variables)) {
    const { description, sensitive, required } = variable;
    const type = typeOf(await parseConstraint(variable.type), '  ', sensitive);
    const notes = [description, sensitive ? 'Sensitive.' : defaultNote(variable.default)];
    inputs.push(member('  ', name, type, !required, notes));
  }
  // An ephemeral output is never stored, so no caller can read it.
  const outputs = Object.entries(info.outputs)
    .filter(([, output]) => !output.ephemeral)
    .map(([name, { description, sensitive }]) =>
      member('  ', name, 'unknown', false, [description, sensitive ? 'Sensitive.' : undefined]),
    );
  return [
    '// Written by `tempeh types`. Run it again when the module changes.',
    // An empty interface would accept any input.
    `export interface Inputs {\n${inputs.join('') || '  [name: string]: never;\n'}}`,
    `export interface Outputs {\n${outputs.join('')}}`,
    'export type Module = { inputs: Inputs; outputs: Outputs };\n',
  ].join('\n\n');
}

function typeOf(type: Constraint, indent: string, sensitive: boolean): string {
  switch (type.kind) {
    case 'any':
      return 'unknown';
    case 'string':
      return 'string';
    case 'number':
      return 'number | bigint';
    case 'bool':
      return 'boolean';
    case 'list':
      return `ReadonlyArray<${typeOf(type.element, indent, sensitive)}>`;
    case 'map':
      return `Record<string, ${typeOf(type.element, indent, sensitive)}>`;
    case 'tuple':
      return `readonly [${type.elements.map((element) => typeOf(element, indent, sensitive)).join(', ')}]`;
    case 'object': {
      const inner = `${indent}  `;
      const members = [...type.attributes].map(([name, attribute]) => {
        const notes = sensitive ? [] : [defaultNote(attribute.default)];
        return member(inner, name, typeOf(attribute.type, inner, sensitive), attribute.optional, notes);
      });
      return members.length > 0 ? `{\n${members.join('')}${indent}}` : 'Record<string, unknown>';
    }
  }
}

function member(indent: string, name: string, type: string, optional: boolean, notes: (string | undefined)[]): string {
  const key = /^[A-Za-z_]\w*$/.test(name) ? name : JSON.stringify(name);
  const declaration = optional ? `${key}?: ${type}${type === 'unknown' ? '' : ' | null'}` : `${key}: ${type}`;
  return `${comment(indent, notes)}${indent}${declaration};\n`;
}

function defaultNote(value: string | undefined): string | undefined {
  return value === undefined ? undefined : `Default: ${value.length > 200 ? `${value.slice(0, 200)}...` : value}`;
}

/** A module's text can neither end the comment nor act as a tag or a compiler directive. */
function comment(indent: string, notes: (string | undefined)[]): string {
  const text = notes.flatMap((note) => note?.trim() || []).join('\n');
  if (!text) return '';
  const lines = text
    .replaceAll('*/', '*\\/')
    .replace(/(?<!\w)@/g, '\\@')
    .split(/\r\n|[\n\r\u2028\u2029]/);
  if (lines.length === 1) return `${indent}/** ${lines[0]} */\n`;
  return `${indent}/**\n${lines.map((line) => `${`${indent} * ${line}`.trimEnd()}\n`).join('')}${indent} */\n`;
}
