import { cpus, totalmem } from 'node:os';
import type { Engine, NativeSettings } from '../engine.js';
import { unavailable } from '../unavailable.js';
import { loadAddon } from './addon.js';
import { usableProcessors } from './processors.js';

export function openNative({ threads = Infinity, instructionSet, oversubscribe }: NativeSettings): Engine {
  const addon = loadAddon();
  const choice = instructionSet === undefined ? 0 : addon.instructionSets.indexOf(instructionSet);
  if (choice < 0) throw unavailable(`this processor lacks ${instructionSet}.`);
  if (!oversubscribe) threads = Math.min(threads, usableProcessors());
  const engine = new addon.Engine(choice, threads);
  const { run } = engine;
  const mailbox = new DataView(engine.mailbox);
  const memory = Math.min(totalmem(), process.constrainedMemory?.() || Infinity);
  return {
    info: {
      device: cpus()[0]?.model.trim() || process.arch,
      engine: 'native',
      instructionSet: addon.instructionSets[choice],
      threads,
      maxTensorBytes: 2 ** 40,
    },
    maxIdleBytes: Math.min(2 ** 32, Math.floor(memory / 8)),
    addressBytes: 8,
    mailbox: () => mailbox,
    run: () => run() ?? 0,
    allocate: (bytes) => engine.allocate(bytes),
    free: (address) => engine.free(address),
    write: addon.write,
    read: addon.read,
    addressOf: addon.addressOf,
    dispose: () => engine.dispose(),
  };
}
