/**
 * For the processes that tests start. Left to itself, V8 spends half a second of CPU on optimising the HCL parser's
 * WebAssembly in each of them, and most have ended before that pays.
 */
export const NODE_FLAGS = ['--liftoff-only'];
