// Runs the commands of examples/ci against a real git repository and server. The forges are stood in for: no runner is used.
import { once } from 'node:events';
import { chmodSync, mkdirSync, readFileSync, symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { delimiter, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { listen } from '../../support/http-proxy.js';
import { startIssuer } from '../../support/issuer.js';
import { startServer } from '../../support/team.js';
import { scratch, tools } from '../../support/tools.js';
import { CLI, folderWith, startWorld, type World } from '../../support/world.js';
import { repoOf, sized, TENANT } from './support.js';

const example = (name: string) => fileURLToPath(new URL(`../../../examples/ci/${name}`, import.meta.url));
const IDENTITY = ['-c', 'user.name=Test', '-c', 'user.email=test@example.com'];

let world: World;
let url: string;
let tokenOf: (claims: object) => Promise<string>;
beforeAll(async () => {
  world = await startWorld();
  const issuer = await startIssuer();
  const rules = readFileSync(example('access.yaml'), 'utf8').replace(/issuer: .*/g, `issuer: ${issuer.url}`);
  const access = join(folderWith({ 'access.yaml': rules }), 'access.yaml');
  ({ url } = await startServer(world, ['--allow-unsandboxed', '--access', access]));
  tokenOf = (claims) => issuer.jobToken({ aud: 'https://tempeh.example.com', sub: 'infra', ...claims });
});

/** The variables with which a job of GitHub's asks for its token. */
async function onGitHub(claims: object) {
  const value = await tokenOf({ repository_id: '123456', ...claims });
  const server = createServer((request, response) => {
    const isRight = request.headers.authorization === 'Bearer runner' && request.url === `/?v=2&audience=${url}`;
    response.writeHead(isRight ? 200 : 403).end(JSON.stringify({ value }));
  });
  const address = `http://127.0.0.1:${await listen(server)}/?v=2`;
  return { ACTIONS_ID_TOKEN_REQUEST_URL: address, ACTIONS_ID_TOKEN_REQUEST_TOKEN: 'runner' };
}

/** An applied repository, with a branch that changes one tenant's size and the module. */
async function pullRequest(name: string) {
  const repo = repoOf(world, name, { [name]: {} });
  const git = async (...args: string[]) =>
    (await execa('git', [...IDENTITY, ...args], { cwd: repo.root, env: tools.env, extendEnv: false })).stdout;
  folderWith({ '.gitignore': 'node_modules\n' }, repo.root);
  await git('init', '--initial-branch=main');
  await git('add', '.');
  await git('commit', '-m', 'First');
  await repo.up();
  await git('checkout', '-b', 'change');
  repo.write(sized('large', name));
  folderWith({ 'tenant/main.tf': `${TENANT}# A comment.\n` }, repo.root);
  await git('commit', '-am', 'Change');
  const head = await git('rev-parse', 'HEAD');

  /** Runs a job's commands in a fresh clone. `npm ci` is stood in for by a link to the built CLI. */
  async function job(ref: string, commands: string[], env: Record<string, string>) {
    const dir = join(scratch(), 'checkout');
    await git('clone', '--branch', ref, '.', dir);
    mkdirSync(join(dir, 'node_modules/.bin'), { recursive: true });
    symlinkSync(CLI, join(dir, 'node_modules/.bin/tempeh'));
    const script = commands.filter((command) => command !== 'npm ci').join('\n');
    const all = {
      PATH: world.env.PATH,
      HOME: scratch(),
      TEMPEH_URL: url,
      RUNNER_TEMP: scratch(),
      CI_PROJECT_DIR: dir,
      ...env,
    };
    return execa('sh', ['-ec', script], { cwd: dir, env: all, extendEnv: false, reject: false, all: true });
  }
  const merge = async (message: string) => {
    await git('checkout', 'main');
    await git('merge', '--no-ff', '-m', message, 'change');
  };
  return { repo, head, job, merge };
}

test('the GitHub workflow passes actionlint, posts its review, and applies it at the merge', async () => {
  const linted = await execa(tools.actionlint, ['-shellcheck=', '-pyflakes=', example('github.yml')], {
    reject: false,
    all: true,
  });
  expect(linted.exitCode, linted.all).toBe(0);
  const { jobs } = parse(readFileSync(example('github.yml'), 'utf8'));
  const commandsOf = (name: string) => jobs[name].steps.flatMap(({ run }) => run ?? []);
  const bin = folderWith({
    gh: `#!/bin/sh
[ "$1 $2" = "api repos/acme/infra/commits/abc/pulls" ] && echo 12 && exit
[ "$1 $2 $3 $4" = "pr comment 12 --body-file" ] && cp "$5" "$0.posted"
`,
  });
  chmodSync(join(bin, 'gh'), 0o755);
  const env = { GITHUB_REPOSITORY: 'acme/infra', GITHUB_SHA: 'abc', PATH: bin + delimiter + world.env.PATH };
  const asReview = { ...env, PR: '12', ...(await onGitHub({ event_name: 'pull_request', ref: 'refs/pull/12/merge' })) };
  const asMerge = { ...env, ...(await onGitHub({ event_name: 'push', ref: 'refs/heads/main' })) };

  const { repo, head, job, merge } = await pullRequest('hub');
  const review = await job('change', commandsOf('review'), asReview);
  expect(review.exitCode, review.all).toBe(0);
  const comment = readFileSync(join(bin, 'gh.posted'), 'utf8');
  expect(comment).toContain('`hub` sets `input.size = "large"`');
  expect(comment).toMatch(new RegExp(`\`git commit: [0-9a-f]{12} -> ${head.slice(0, 12)}\``));
  const early = await job('change', commandsOf('merge'), asReview);
  expect([early.exitCode, early.stderr]).toEqual([1, expect.stringContaining('needs the role operator')]);
  expect(await repo.sizeOf('hub')).toBe('small');

  await merge('Merge pull request #12');
  const applied = await job('main', commandsOf('merge'), asMerge);
  expect([applied.exitCode, await repo.sizeOf('hub')], applied.all).toEqual([0, 'large']);
});

test('the GitLab pipeline posts its review, and applies it at the merge', async () => {
  const posted: Record<string, string | null> = {};
  const api = createServer(async (request, response) => {
    posted[`${request.headers['private-token']} ${request.url}`] = new URLSearchParams(await text(request)).get('body');
    response.end();
  });
  await once(api.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void api.close());
  const { review, merge: onMain } = parse(readFileSync(example('gitlab-ci.yml'), 'utf8'));
  const env = {
    CI_API_V4_URL: `http://127.0.0.1:${(api.address() as AddressInfo).port}`,
    CI_PROJECT_ID: '3',
    CI_MERGE_REQUEST_IID: '7',
    GITLAB_TOKEN: 'token',
    TEMPEH_TOKEN: await tokenOf({ project_id: '123456', pipeline_source: 'merge_request_event' }),
  };

  const { repo, job, merge } = await pullRequest('lab');
  const reviewed = await job('change', [...review.script, ...review.after_script], env);
  expect(reviewed.exitCode, reviewed.all).toBe(0);
  expect(posted).toEqual({
    'token /projects/3/merge_requests/7/notes': expect.stringContaining('`lab` sets `input.size = "large"`'),
  });

  await merge("Merge branch 'change' into 'main'\n\nSee merge request team/infra!7");
  const claims = {
    project_id: '123456',
    pipeline_source: 'push',
    ref_type: 'branch',
    ref: 'main',
    ref_protected: 'true',
  };
  const applied = await job('main', onMain.script, { TEMPEH_TOKEN: await tokenOf(claims) });
  expect([applied.exitCode, await repo.sizeOf('lab')], applied.all).toEqual([0, 'large']);
});
