import type { BackendInfo } from '@loglik/core/backend';

/** Memory is known to the kernels by its address. */
export interface Memory {
  readonly address: number;
  /** Keeps borrowed memory alive. */
  readonly view?: ArrayBufferView;
  /** Logits that have no address, and are taken in pieces. */
  readonly onHost?: ArrayBufferView;
}

/** The compiled kernels and the memory that they can reach. */
export interface Engine {
  readonly info: BackendInfo;
  readonly maxIdleBytes: number;
  /** The size of a pointer in the kernels' arguments. */
  readonly addressBytes: 4 | 8;
  /** The `Mailbox` of kernels/abi.h. Allocating can replace this view. */
  mailbox(): DataView;
  /** Runs the mailbox's request. Returns 0, or the bytes of workspace with which to run it again, or -1 if it fits no kernel. */
  run(): number;
  /** An address that is a multiple of 64, or 0 if there is no room. */
  allocate(bytes: number): number;
  free(address: number): void;
  write(address: number, from: ArrayBufferView): void;
  read(address: number, to: ArrayBuffer): void;
  /** Present if the kernels can reach the caller's memory. */
  readonly addressOf?: (view: ArrayBufferView) => number;
  dispose(): void;
}

export interface NativeSettings {
  /** The default is the processors that this process may use. */
  threads?: number;
  /** The default is the best that the processor has. */
  instructionSet?: string;
  /** Lets `threads` exceed the processors. */
  oversubscribe?: boolean;
}
