import type { PeerMethod } from '../timed-op.js';
import type { BackendName, Workload } from '../workload.js';
import { type Forms, type Peer, mapForms } from './peer.js';
import type { NodeLibrary } from './protocol.js';

export interface OpenLibrary<T = unknown> {
  peer: Peer<T>;
  /** None if the library cannot express the workload. */
  forms(method: PeerMethod, workload: Workload): Forms<T>;
}

/** Each is loaded only by the process that times it. */
export const LIBRARIES: Record<NodeLibrary, (backend: BackendName) => Promise<OpenLibrary>> = {
  async tfjs(backend) {
    const { open, kit, tidied } = await import('./tfjs.js');
    return {
      peer: await open(backend),
      forms: (method, workload) => mapForms(method.tfjs?.(kit, workload), tidied),
    };
  },

  async 'jax-js'(backend) {
    const { open, kit, algebra, compiled, eager } = await import('./jax-js.js');
    return {
      peer: await open(backend),
      forms: (method, workload) => ({
        ...mapForms(method.composed?.(algebra, workload), eager),
        ...mapForms(method.jaxJs?.(kit, workload), compiled),
      }),
    };
  },

  async 'numpy-ts'() {
    const { open, kit, algebra, tidied } = await import('./numpy-ts.js');
    return {
      peer: open(),
      forms: (method, workload) =>
        mapForms({ ...method.composed?.(algebra, workload), ...method.numpyTs?.(kit, workload) }, tidied),
    };
  },

  async 'ml-matrix'() {
    const { peer, algebra } = await import('./ml-matrix.js');
    return { peer, forms: (method, workload) => method.composed?.(algebra, workload) ?? {} };
  },

  async platform(backend) {
    const peer = await (await import('./platform.js')).open(backend);
    return { peer, forms: (_, workload) => peer.forms(workload) };
  },
};
