import { defineConfig } from 'vitest/config';
import { TestSummary } from './scripts/lib/test-summary.js';

// `--mode stress` runs the slow tests in place of the others.
export default defineConfig(({ mode }) => {
  const isStress = mode === 'stress';
  return {
    test: {
      include: [`{test,{packages/*,apps/*,examples}/test}/**/*.${isStress ? 'stress.test' : 'test'}.ts`],
      exclude: ['**/node_modules/**', ...(isStress ? [] : ['**/*.stress.test.ts'])],
      globalSetup: 'test/global-setup.ts',
      reporters: ['default', new TestSummary()],
      // Native addons and Dawn keep per-process state.
      pool: 'forks',
      // The default leaves a core idle, which is half of a small machine.
      maxWorkers: '100%',
      // One stress test can take most of a machine's memory.
      fileParallelism: !isStress,
      testTimeout: isStress ? 3_600_000 : 300_000,
      hookTimeout: 300_000,
    },
  };
});
