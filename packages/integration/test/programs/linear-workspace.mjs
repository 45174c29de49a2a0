// Prints the memory, beyond its operands and results, that one linearCrossEntropyWithGrad takes.
// It is a process of its own so that the peak of resident memory is this call's.
import { createNamed } from './create-named.mjs';

const [name, dtype, ...sizes] = process.argv.slice(2);
const [rows, features, classes] = sizes.map(Number);
const k = await createNamed(name);
const filled = (value, ...shape) =>
  k.tensor({ data: new Float32Array(shape[0] * shape[1]).fill(value), shape }, { dtype });
const operands = [filled(1, rows, features), filled(0, classes, features), k.tensor(new Int32Array(rows))];

const peakResident = () => 1024 * process.resourceUsage().maxRSS;
const before = peakResident();
const loss = await k.linearCrossEntropyWithGrad(...operands).loss.item();
const { usedBytes, reservedBytes } = k.memory();
console.log(JSON.stringify({ loss, pooled: reservedBytes - usedBytes, resident: peakResident() - before }));
k.dispose();
