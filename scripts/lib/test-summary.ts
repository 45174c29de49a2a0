import { relative } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Reporter, TestCase, TestModule } from 'vitest/node';

const titleOf = ({ module, fullName }: TestCase): string => `${relative('.', module.moduleId)} > ${fullName}`;

const reasonOf = (error: { message: string } | undefined): string =>
  stripVTControlCharacters(error?.message ?? '')
    .replace(/\s+/g, ' ')
    .slice(0, 400);

/**
 * Closes a run with what it skipped, what failed and one line of totals, so that the end of a log tells all.
 * Where `LOGLIK_MAY_SKIP` is set, a skipped test counts as failed unless its file or name matches that pattern.
 */
export class TestSummary implements Reporter {
  onTestRunEnd(modules: readonly TestModule[], unhandledErrors: readonly { message: string }[]): void {
    const testsThat = (state: 'passed' | 'failed' | 'skipped'): TestCase[] =>
      modules.flatMap((module) => [...module.children.allTests(state)]);
    const mayBeSkipped = new RegExp(process.env.LOGLIK_MAY_SKIP ?? '', 'i');
    const skipped = testsThat('skipped').filter((test) => mayBeSkipped.test(titleOf(test)));
    const forbidden = testsThat('skipped').filter((test) => !mayBeSkipped.test(titleOf(test)));
    // A file that cannot be imported, or a hook that throws, fails no test of its own.
    const brokenSuites = modules
      .flatMap((module) => [module, ...module.children.allSuites()])
      .filter((suite) => suite.errors().length > 0);
    const failures = [
      ...testsThat('failed').map((test) => `${titleOf(test)}: ${reasonOf(test.result().errors?.[0])}`),
      ...forbidden.map((test) => `${titleOf(test)}: it may not be skipped here`),
      ...brokenSuites.map((suite) => {
        const { moduleId } = suite.type === 'module' ? suite : suite.module;
        return `${relative('.', moduleId)}: ${reasonOf(suite.errors()[0])}`;
      }),
      ...unhandledErrors.map((error) => `outside any test: ${reasonOf(error)}`),
    ];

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
    if (process.env.LOGLIK_UNMET_NEEDS) console.log(process.env.LOGLIK_UNMET_NEEDS);
    for (const failure of failures) console.log(`FAILED ${failure}`);

    const rest = skipped.length > 0 ? `, ${skipped.length} skipped` : '';
    console.log(`${testsThat('passed').length} passed, ${failures.length} failed${rest}`);
    if (failures.length > 0) process.exitCode = 1;
  }
}
