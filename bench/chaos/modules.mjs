// Writes a scenario as two modules: the one that makes its starting point, and the one whose apply is killed.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { actionAddressOf, addressOf } from './scenarios.mjs';

/** @import { Planned, Scenario } from './types.js' */
/** @typedef {string | false | undefined} Line */

const ACTION_SECONDS = 0.08;

/** @param {string} head @param {Line[]} lines */
const block = (head, ...lines) => `${head} {\n${lines.filter(Boolean).join('\n')}\n}`;

/** @param {Scenario} scenario @param {number} generation */
function preamble({ actions, replaceBy }, generation) {
  const providers = ['restapi', ...(actions ? ['local'] : [])];
  return [
    block(
      'terraform',
      block('required_providers', ...providers.map((name) => `${name} = { source = "hashicorp/${name}" }`)),
    ),
    block('variable "url"', 'type = string'),
    block('variable "action_log"', 'type = string'),
    block('provider "restapi"', 'uri = var.url', 'write_returns_object = true'),
    replaceBy === 'trigger' && block('resource "terraform_data" "generation"', `input = ${generation}`),
  ];
}

/**
 * @param {Scenario} scenario
 * @param {Omit<Planned, 'fate'>} object
 * @param {{ label?: (name: string) => string, trigger?: Line }} options
 */
function resource({ replaceBy, createFirst }, { name, value, dependency }, { label = (same) => same, trigger }) {
  return block(
    `resource "restapi_object" "${label(name)}"`,
    'path = "/objects"',
    `data = jsonencode({ name = "${name}", value = ${value} })`,
    'ignore_server_additions = true',
    dependency && `depends_on = [${addressOf(label(dependency))}]`,
    block(
      'lifecycle',
      createFirst && 'create_before_destroy = true',
      replaceBy === 'trigger' && 'replace_triggered_by = [terraform_data.generation]',
      trigger,
    ),
  );
}

/** @param {Planned} object */
function action({ name }) {
  const script = `echo began $0 >> $1; sleep ${ACTION_SECONDS}; echo ended $0 >> $1`;
  const config = block('config', 'command = "sh"', `arguments = ["-c", "${script}", "${name}", var.action_log]`);
  return block(`action "local_command" "${name}"`, config);
}

/** @param {Planned} object */
const triggerOf = ({ name, fate }) =>
  block('action_trigger', `events = [after_${fate}]`, `actions = [${actionAddressOf(name)}]`);

/** @param {string} name */
const oldLabel = (name) => `old_${name}`;
/** @param {Planned} object */
const move = ({ name }) => block('moved', `from = ${addressOf(oldLabel(name))}`, `to = ${addressOf(name)}`);

/** @param {Scenario} scenario */
function before(scenario) {
  const { existing, moves } = scenario;
  const resources = existing.map(({ name, dependency }) => {
    const object = { name, value: 1, dependency: existing.find((other) => other.name === dependency)?.name };
    return resource(scenario, object, { label: moves ? oldLabel : undefined });
  });
  return [...preamble(scenario, 1), ...resources];
}

/** @param {Scenario} scenario */
function after(scenario) {
  const { objects, existing, moves, actions } = scenario;
  return [
    ...preamble(scenario, 2),
    ...objects.map((object) => resource(scenario, object, { trigger: actions && triggerOf(object) })),
    ...(moves ? existing.map(move) : []),
    ...(actions ? objects.map(action) : []),
  ];
}

/**
 * Returns the folders. A destroy has one module for both.
 * @param {string} dir @param {Scenario} scenario
 */
export function writeModules(dir, scenario) {
  /** @param {string} stage @param {Line[]} blocks */
  const write = (stage, blocks) => {
    mkdirSync(join(dir, stage), { recursive: true });
    writeFileSync(join(dir, stage, 'main.tf'), `${blocks.filter(Boolean).join('\n\n')}\n`);
    return join(dir, stage);
  };
  const first = write('before', before(scenario));
  return { before: first, after: scenario.destroys ? first : write('after', after(scenario)) };
}
