import { afterAll, expect } from 'vitest';
import { Tempeh } from '../../../dist/index.js';
import { plainModule } from '../../support/modules.js';
import type { World } from '../../support/world.js';

const connections: Tempeh[] = [];
afterAll(() => Promise.all(connections.map((tempeh) => tempeh.close())));

/** Three people with direct access. In these tests `ann` asks, and the others approve. */
export async function teamOf({ env }: Pick<World, 'env'>) {
  const connect = async (TEMPEH_USER: string) => {
    const tempeh = await Tempeh.connect({ env: { ...env, TEMPEH_USER } });
    connections.push(tempeh);
    return tempeh;
  };
  return { ann: await connect('ann'), bob: await connect('bob'), cy: await connect('cy') };
}

export type Team = Awaited<ReturnType<typeof teamOf>>;

/** A live instance of `plainModule` that needs approvals, as each of the team has it. */
export async function guarded(team: Team, name: string, approvals: number, env: Record<string, string> = {}) {
  const [ann, bob, cy] = [team.ann.instance(name), team.bob.instance(name), team.cy.instance(name)];
  const module = plainModule();
  await ann.apply({ module, env });
  await ann.set({ approvals });
  return {
    ann,
    bob,
    cy,
    module,
    value: () => ann.output('value'),
    pendingId: async () => (await ann.status()).pendingPlan?.id as string,
  };
}

export const refusal = (words: string) => ({ code: 'refused', message: expect.stringMatching(words) });
