// A backend for the conformance command: the CPU's, with the last value of each op's results 0.1% too large,
// and a leak in every call.
import { createCpu } from '@loglik/cpu';

const isTensor = (value) => typeof value?.read === 'function';

function spoil(tensor) {
  const read = tensor.read.bind(tensor);
  tensor.read = async () => {
    const values = await read();
    values[values.length - 1] *= 1.001;
    return values;
  };
  tensor.item = async () => (await tensor.read())[0];
}

const leaked = [];

export default async function createWrong() {
  const k = await createCpu();
  const ops = Object.keys(k).filter((op) => k.supports(op, 'float32'));
  const spoiled = ops.map((op) => [
    op,
    (...args) => {
      leaked.push(Array.from({ length: 1000 }, () => 0.5));
      const result = k[op](...args);
      for (const tensor of [result, ...Object.values(result)].filter(isTensor)) spoil(tensor);
      return result;
    },
  ]);
  return { ...k, ...Object.fromEntries(spoiled) };
}

export const variants = [
  { name: 'right', create: createCpu },
  { name: 'wrong', create: createWrong },
];
