import type { Command } from 'commander';
import { expect, test, vi } from 'vitest';
import { buildProgram } from '../../src/cli/program.js';

/** The help as it is printed, on one line so that its wrapping does not matter. */
function helpOf(...path: string[]): string {
  const find = (parent: Command, name: string) => parent.commands.find((one) => one.name() === name) as Command;
  let text = '';
  path
    .reduce(find, buildProgram())
    .configureOutput({ writeOut: (more) => (text += more) })
    .outputHelp();
  return text.replace(/\s+/g, ' ');
}

test('the help says what an instance is, and how to create one', () => {
  expect(helpOf()).toMatch(/An instance is one use of a module.*tempeh apply NAME --module/);
});

test('the help marks the flags that can be repeated, and no others', () => {
  expect(helpOf('apply')).toMatch(/--var <name=value> [^-]*\(repeatable\)/);
  expect(helpOf('schedule', 'set')).toMatch(/--label <key=value> [^-]*\(repeatable\)/);
  expect(helpOf('apply')).not.toMatch(/--parallelism <n> [^-]*\(repeatable\)/);
});

test('the help of rollout says which runs its commands take', () => {
  expect(helpOf('rollout')).toContain('runs of `up` and `down` too. Without an id they take the run under way');
});

test('a mistake in the arguments begins like any other error', () => {
  const write = vi.spyOn(process.stderr, 'write').mockReturnValue(true);
  expect(() => buildProgram().parse(['apply'], { from: 'user' })).toThrow('missing required argument');
  expect(write).toHaveBeenCalledWith("Error: missing required argument 'name'\n");
  write.mockRestore();
});

test('every command takes --reason, unless it changes nothing and reveals nothing', () => {
  const pathsOf = (parent: Command, above: string[]): string[] =>
    parent.commands.flatMap((one) => {
      const [path, flags] = [[...above, one.name()], one.options.map(({ long }) => long)];
      return [
        ...(flags.includes('--json') && !flags.includes('--reason') ? [path.join(' ')] : []),
        ...pathsOf(one, path),
      ];
    });
  expect(pathsOf(buildProgram(), []).sort().join(', ')).toBe(
    'audit, doctor, history, list, login, logout, logs, rollout list, rollout status, rollout watch, schedule list, search, session list, state graph, state show, status, token list, types, whoami',
  );
});
