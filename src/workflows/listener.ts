import {
  ApplicationFailure,
  allHandlersFinished,
  condition,
  currentUpdateInfo,
  defineQuery,
  defineSignal,
  defineUpdate,
  setHandler,
} from '@temporalio/workflow';
import { needsApprovals } from '../model/approvals.js';
import { TempehError } from '../model/errors.js';
import type { ArgsOf, InstanceQueries, InstanceSignals, InstanceUpdates, ReplyOf } from '../model/protocol.js';
import { asRejection } from './failures.js';
import { store } from './proxies.js';
import { useSeal } from './seals.js';
import type { Turns } from './turns.js';

interface Update<Request, Reply> {
  parse(value: unknown): Request;
  /** It is not run in a replay, so it may refuse what an earlier release took. */
  validate?(request: Request): void;
  handle(turns: Turns, request: Request, sealed: true | undefined): Promise<Reply>;
}

/** Sets the handlers of an instance's messages, which may arrive before its record is loaded. */
export class Listener {
  #turns: Turns | undefined;
  readonly #loaded: Promise<Turns>;
  readonly #loadedIfEver: Promise<Turns | undefined>;

  constructor(private readonly opening: Promise<Turns>) {
    this.#loaded = opening.then((turns) => {
      this.#turns = turns;
      return turns;
    });
    // The workflow itself reports a record that cannot be loaded.
    this.#loadedIfEver = this.#loaded.catch(() => undefined);
  }

  async opened(): Promise<Turns> {
    try {
      return await this.opening;
    } catch (error) {
      // Those who wait on an update learn the cause, rather than that the workflow has ended.
      await condition(allHandlersFinished);
      throw asRejection(error);
    }
  }

  /** Anyone can send a signal, so its handler gets a payload of no known type. */
  signal(name: keyof InstanceSignals, handle: (turns: Turns, payload: unknown) => Promise<unknown> | false): void {
    setHandler(defineSignal<[unknown]>(name), async (payload) => {
      const turns = await this.#loadedIfEver;
      if (turns) await handle(turns, payload);
    });
  }

  update<Name extends keyof InstanceUpdates, Request extends Parameters<InstanceUpdates[Name]>[0]>(
    name: Name,
    { parse, validate, handle }: Update<Request, ReplyOf<InstanceUpdates, Name>>,
  ): void {
    const handler = async (value: unknown) => {
      const [message, key] = [{ type: name, body: value }, `update ${currentUpdateInfo()?.id}`];
      let sealed: true | undefined;
      try {
        const [request, turns] = [parse(value), await this.#loaded];
        checkStore(turns, request.storeId);
        if (needsApprovals(turns.instance.record)) sealed = await useSeal(turns.instance, message, key);
        return await handle(turns, request, sealed);
      } catch (error) {
        const { instance, current } = this.#turns ?? {};
        const isGivingWay = instance?.overtaken && !current;
        if (isGivingWay && sealed) await store.restoreSeal({ ...message, instance: instance.name });
        // Not one of the error codes, so the client sends it again, and the next run takes it.
        throw isGivingWay ? ApplicationFailure.retryable('Send it again.', 'Overtaken') : asRejection(error);
      }
    };
    const validator = (value: unknown) => {
      try {
        const request = parse(value);
        validate?.(request);
      } catch (error) {
        throw asRejection(error);
      }
    };
    setHandler(defineUpdate<unknown, [unknown]>(name), handler, { validator });
  }

  /** A query cannot wait, so it may get no `turns`. */
  query<Name extends keyof InstanceQueries>(
    name: Name,
    answer: (turns: Turns | undefined, ...args: ArgsOf<InstanceQueries, Name>) => ReplyOf<InstanceQueries, Name>,
  ): void {
    setHandler(defineQuery<unknown, ArgsOf<InstanceQueries, Name>>(name), (...args) => answer(this.#turns, ...args));
  }
}

function checkStore({ instance }: Turns, storeId: string | undefined): void {
  if (storeId === undefined || storeId === instance.record.storeId) return;
  throw new TempehError(
    'refused',
    `This Temporal namespace runs ${instance.name} on another store (${instance.record.storeId}) than yours ` +
      `(${storeId}). Set TEMPEH_STORE and TEMPEH_KEY as its workers have them, or use another namespace.`,
  );
}
