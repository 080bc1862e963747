import { useRef, useState } from 'react';
import { TempehError } from '../../model/errors.js';
import { ApiError, type Command, isPassing, send } from './http.js';
import { cache } from './live.js';

/** `crypto.randomUUID` is missing from a page that is served over plain HTTP. */
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

/**
 * Sends what a person asks for, once. A second call is dropped while the first is open, and after a lost answer the
 * same command goes as it did at first, key and reason, so that the server does not run it again.
 */
export function useCommand() {
  const [state, setState] = useState<{ busy: boolean; error?: ApiError }>({ busy: false });
  const isOpen = useRef(false);
  const unanswered = useRef(new Map<string, [Command, key: string]>());

  async function run<T>(command: Command): Promise<{ answer: T } | undefined> {
    if (isOpen.current) return undefined;
    isOpen.current = true;
    setState({ busy: true });
    const same = JSON.stringify({ ...command, body: { ...command.body, reason: undefined } });
    const sending = unanswered.current.get(same) ?? [command, newKey()];
    unanswered.current.set(same, sending);
    try {
      const answer = await send<T>(...sending);
      unanswered.current.delete(same);
      setState({ busy: false });
      return { answer };
    } catch (error) {
      if (!(error instanceof ApiError)) throw error;
      if (!isPassing(error)) unanswered.current.delete(same);
      setState({ busy: false, error });
      return undefined;
    } finally {
      isOpen.current = false;
      void cache.invalidateQueries();
    }
  }

  /** What is wrong with a form is told as the server's refusals are. */
  function prepare(make: () => Command): Command | undefined {
    try {
      return make();
    } catch (error) {
      if (!(error instanceof TempehError)) throw error;
      setState({ busy: isOpen.current, error: new ApiError(error.code, error.message) });
      return undefined;
    }
  }
  const forgetError = () => setState({ busy: isOpen.current });
  return { ...state, prepare, run, forgetError };
}
