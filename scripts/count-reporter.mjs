/** @import { TestModule } from 'vitest/node' */

/** A vitest reporter that ends the output with a plain `N passed, N failed`. */
export default class CountReporter {
  /** @param {readonly TestModule[]} modules @param {readonly unknown[]} unhandledErrors */
  onTestRunEnd(modules, unhandledErrors) {
    /** @param {TestModule} module @param {'passed' | 'failed'} state */
    const count = (module, state) => [...module.children.allTests(state)].length;
    let passed = 0;
    let failed = unhandledErrors.length;
    for (const module of modules) {
      passed += count(module, 'passed');
      // A file can fail with no failed test, when it does not load or a hook throws.
      failed += count(module, 'failed') || Number(!module.ok());
    }
    process.once('exit', () => console.log(`${passed} passed, ${failed} failed`));
  }
}
