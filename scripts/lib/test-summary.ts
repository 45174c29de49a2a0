import { relative } from 'node:path';
import type { Reporter, TestCase, TestModule } from 'vitest/node';

const titleOf = ({ module, fullName }: TestCase): string => `${relative('.', module.moduleId)} > ${fullName}`;

/**
 * Closes a run with the suites that it skipped and one line of totals.
 * Where `LOGLIK_MAY_SKIP` is set, a skipped test counts as failed unless its file or name matches that pattern.
 */
export class TestSummary implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], unhandledErrors: readonly unknown[]): void {
    const testsThat = (state: 'passed' | 'failed' | 'skipped'): TestCase[] =>
      modules.flatMap((module) => [...module.children.allTests(state)]);
    const mayBeSkipped = new RegExp(process.env.LOGLIK_MAY_SKIP ?? '', 'i');
    const skipped = testsThat('skipped').filter((test) => mayBeSkipped.test(titleOf(test)));
    const forbidden = testsThat('skipped').filter((test) => !mayBeSkipped.test(titleOf(test)));
    // A file that cannot be imported, or a hook that throws, fails no test of its own.
    const brokenSuites = modules
      .flatMap((module) => [module, ...module.children.allSuites()])
      .filter((suite) => suite.errors().length > 0);
    const failed =
      testsThat('failed').length + forbidden.length + brokenSuites.length + unhandledErrors.length;

    const bySuite = new Map<string, TestCase[]>();
    for (const test of skipped) {
      const suite = titleOf(test)
        .split(' > ')
        .slice(0, test.parent.type === 'suite' ? 2 : 1)
        .join(' > ');
      bySuite.set(suite, [...(bySuite.get(suite) ?? []), test]);
    }
    for (const [suite, tests] of bySuite) {
      console.log(`SKIPPED ${tests.length > 1 ? `${suite} (${tests.length} tests)` : titleOf(tests[0]!)}`);
    }
    for (const test of forbidden) console.log(`FAILED, as it may not be skipped here: ${titleOf(test)}`);
    if (process.env.LOGLIK_UNMET_NEEDS) console.log(process.env.LOGLIK_UNMET_NEEDS);

    const rest = skipped.length > 0 ? `, ${skipped.length} skipped` : '';
    console.log(`${testsThat('passed').length} passed, ${failed} failed${rest}`);
    if (failed > 0) process.exitCode = 1;
  }
}
