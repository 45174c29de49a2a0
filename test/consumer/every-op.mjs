// Runs some cases of every op, and a fit, in any runtime. It gives what it found on each CPU engine.
import { runConformance } from '@loglik/conformance';
import { createCpu } from '@loglik/cpu';
import { fitArima } from '@loglik/models';

export async function tryEveryOp(engine) {
  const create = () => createCpu({ engine });
  const report = await runConformance(create, {
    tier: 'quick',
    filter: '( sweep|^(focal|matmul).*) float32',
    print: false,
  });
  const k = await create();
  const { mean } = await fitArima(k, [3, 5, 4, 6, 2, 4, 7, 1], { order: [0, 0, 0] });
  const untried = Object.keys(k).filter(
    (op) => k.supports(op, 'float32') && !report.table[op]?.float32?.passed,
  );
  k.dispose();
  return { engine: k.info.engine, failures: report.failures, untried, mean };
}
