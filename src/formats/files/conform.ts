import { invalid } from '../../model/errors.js';
import { ANY, type Constraint } from './constraint.js';
import { Digits, decimal, JSON_NUMBER, Plain, type Tree } from './tree.js';

/**
 * Settles unquoted YAML by the declared type, and refuses what the engine could not convert, because the engine's
 * own error quotes the value. Conversions themselves are left to the engine. `path` starts as the variable's name.
 */
export function conform(given: Tree, type: Constraint, path: string): Tree {
  const value = given instanceof Plain ? settle(given.text, type) : given;
  if (value === null) return null;
  const wrong = (expected: string) =>
    invalid(`Variable ${path} must be ${expected}, but it was given ${describe(value)}. Correct its value.`);
  switch (type.kind) {
    case 'any':
      if (Array.isArray(value)) return conform(value, { kind: 'list', element: ANY }, path);
      return value instanceof Map ? conform(value, { kind: 'map', element: ANY }, path) : value;
    case 'string':
      if (Array.isArray(value) || value instanceof Map) throw wrong('a string');
      return value;
    case 'number':
      if (value instanceof Digits || (typeof value === 'string' && decimal(value))) return value;
      throw wrong('a number');
    case 'bool':
      if (typeof value === 'boolean' || (typeof value === 'string' && /^(?:true|false|0|1)$/.test(value))) return value;
      throw wrong('true or false');
    case 'list':
      if (!Array.isArray(value)) throw wrong('a list');
      return value.map((item, index) => conform(item, type.element, `${path}[${index}]`));
    case 'tuple':
      if (!Array.isArray(value) || value.length !== type.elements.length) {
        throw wrong(`a list of length ${type.elements.length}`);
      }
      return value.map((item, index) => conform(item, type.elements[index] ?? ANY, `${path}[${index}]`));
    case 'map':
      if (!(value instanceof Map)) throw wrong('a map');
      // A map's keys are part of the value, so they stay out of messages.
      return new Map([...value].map(([key, item]) => [key, conform(item, type.element, `${path}[*]`)]));
    case 'object':
      if (!(value instanceof Map)) throw wrong('an object');
      for (const [name, { optional }] of type.attributes) {
        if (!optional && !value.has(name)) throw invalid(`Variable ${path} lacks the attribute "${name}". Add it.`);
      }
      return new Map(
        [...value].map(([key, item]) => [key, conform(item, type.attributes.get(key)?.type ?? ANY, `${path}.${key}`)]),
      );
  }
}

/** With no type to go by, only what JSON would also read as a number or a boolean is one: `007` and `NO` are text. */
export function settle(text: string, type: Constraint): Tree {
  if (type.kind === 'string') return text;
  if (type.kind === 'number') {
    if (/^0(?:x[\da-fA-F]+|o[0-7]+)$/.test(text)) return new Digits(BigInt(text).toString());
    return decimal(text.replace(/(?<=\d)_(?=\d)/g, '')) ?? text;
  }
  if (/^(?:true|false)$/i.test(text)) return /^t/i.test(text);
  if (type.kind === 'bool') return /^(?:yes|no|on|off)$/i.test(text) ? /^(?:yes|on)$/i.test(text) : text;
  return JSON_NUMBER.test(text) ? new Digits(text) : text;
}

function describe(value: Tree): string {
  if (Array.isArray(value)) return `a list of length ${value.length}`;
  if (value instanceof Map) return 'a map';
  if (value instanceof Digits) return 'a number';
  return typeof value === 'boolean' ? 'a boolean' : 'text that is not one';
}
