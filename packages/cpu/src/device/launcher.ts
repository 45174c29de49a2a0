import { LoglikError } from '@loglik/core';
import type { Fault, Scratch } from '@loglik/core/backend';
import {
  FaultRecordLayout,
  MailboxLayout,
  writeRequest,
  writeTuning,
  type Kernel,
} from '../generated/arguments.js';
import type { Tuning } from '../tuning.js';
import type { Engine, Memory } from './engine.js';

const MAILBOX = MailboxLayout.offsets;
const FAULT = FaultRecordLayout.offsets;

/** Enough for small calls, which then take nothing from the pool. */
export const SMALL_WORKSPACE_BYTES = 256 << 10;

function readFault(mailbox: DataView): Fault | undefined {
  const index = mailbox.getFloat64(MAILBOX.fault + FAULT.index, true);
  if (index < 0) return undefined;
  const value = mailbox.getFloat64(MAILBOX.fault + FAULT.value, true);
  // A double can have rounded a 64-bit label.
  const label = mailbox.getBigInt64(MAILBOX.fault + FAULT.label, true);
  return { index, value: !Number.isSafeInteger(value) && Number(label) === value ? label : value };
}

/** Runs kernels on an engine. It keeps no view of the engine's memory, which would outlive `dispose`. */
export class Launcher {
  readonly tuning: Tuning;
  readonly hasWidestVectors: boolean;
  readonly #engine: Engine;
  readonly #smallWorkspace: Memory;
  readonly #largestCount: number;

  constructor(engine: Engine, smallWorkspace: Memory, tuning: Tuning) {
    this.tuning = tuning;
    this.hasWidestVectors = engine.info.instructionSet === 'avx512';
    this.#engine = engine;
    this.#smallWorkspace = smallWorkspace;
    this.#largestCount = engine.addressBytes === 4 ? 2 ** 31 - 1 : Number.MAX_SAFE_INTEGER;
    writeTuning(engine.mailbox(), MAILBOX.tuning, tuning);
  }

  /** An empty tensor's other axes can be longer than the kernels can count. */
  clamp(count: number): number {
    return count < this.#largestCount ? count : this.#largestCount;
  }

  run<Arguments>(
    kernel: Kernel<Arguments>,
    values: NoInfer<Arguments>,
    scratch: Scratch<Memory>,
  ): Fault | undefined {
    const engine = this.#engine;
    (engine.addressBytes === 4 ? kernel.write32 : kernel.write)(engine.mailbox(), MAILBOX.arguments, values);
    const wantedBytes = this.#request(kernel, this.#smallWorkspace, SMALL_WORKSPACE_BYTES);
    if (wantedBytes > 0) this.#request(kernel, scratch(wantedBytes), wantedBytes);
    return readFault(engine.mailbox());
  }

  #request<Arguments>(kernel: Kernel<Arguments>, workspace: Memory, workspaceBytes: number): number {
    const engine = this.#engine;
    const argumentBytes = engine.addressBytes === 4 ? kernel.bytes32 : kernel.bytes;
    const request = { kernel: kernel.id, argumentBytes, workspaceAddress: workspace.address, workspaceBytes };
    writeRequest(engine.mailbox(), MAILBOX.request, request);
    const wantedBytes = engine.run();
    if (wantedBytes >= 0) return wantedBytes;
    const remedy = 'It comes from another build than @loglik/cpu: install or build both again';
    throw new LoglikError(
      'UNSUPPORTED',
      `the engine has no ${kernel.name} that takes ${argumentBytes} bytes of arguments. ${remedy}`,
    );
  }
}
