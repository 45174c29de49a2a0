import { type Backend, LoglikError, type Operand, type Tensor } from '@loglik/core';
import type { WebGPUBackend } from '@tensorflow/tfjs-backend-webgpu';
import * as tf from '@tensorflow/tfjs-core';

/** Moves data between the two libraries. Call it inside a scope of each. */
export interface Bridge {
  /** `isLabels` marks a tensor of class indices, which tfjs programs often hold as floats. */
  toOperand(tensor: tf.Tensor, isLabels: boolean): Operand;
  /** Comes between the last `toOperand` and the op. */
  flush(): void;
  toTfjs(result: Tensor): tf.Tensor;
}

// tfjs casts integers to float32 by relabelling them, so both bridges look at what is really stored.
export const hostBridge: Bridge = {
  toOperand(tensor) {
    const stored = tensor.dataSync();
    const isRelabelled = tensor.dtype === 'float32' && !(stored instanceof Float32Array);
    return { data: isRelabelled ? new Float32Array(stored) : stored, shape: tensor.shape };
  },
  flush() {},
  toTfjs: (result) => tf.tensor(result.readSync() as Float32Array, [...result.shape]),
};

/** What a label that is no whole number becomes on the GPU, so that the op reports it. */
const INVALID_LABEL = -(2 ** 30);

/** Ops read tfjs's buffers in place, and their results are copied on the device into buffers that tfjs owns. */
export function webGpuBridge(k: Backend, gpu: WebGPUBackend): Bridge {
  function bufferOf({ dataId }: tf.TensorInfo): GPUBuffer {
    gpu.uploadToGPU(dataId);
    return gpu.tensorMap.get(dataId).resource as GPUBuffer;
  }

  /** tfjs holds its commands back, while loglik submits at once. */
  function flush(): void {
    if (!gpu['commandEncoder']) return;
    gpu.endComputePassEncoder();
    gpu.submitQueue();
  }

  function toOperand(tensor: tf.Tensor, isLabels: boolean): Operand {
    if (tf.backend() !== gpu) {
      throw new LoglikError(
        'INVALID_ARGUMENT',
        `These ops share the device of tfjs's webgpu backend, but tfjs now uses "${tf.getBackend()}"; call createTfjsOps again`,
      );
    }
    const { shape, size, dataId } = tensor;
    const dtype = tensor.dtype === 'float32' && !isLabels ? 'float32' : 'int32';
    if (size === 0) return k.empty(shape, dtype);
    // Booleans are 32-bit integers on the GPU.
    const stored = gpu.tensorMap.get(dataId).dtype === 'float32' ? 'float32' : 'int32';
    if (isLabels && stored === 'float32') {
      const whole = tf.where(tf.equal(tf.floor(tensor), tensor), tensor, INVALID_LABEL);
      return toOperand(tf.cast(whole, 'int32'), true);
    }
    const wrapped = k.wrap({ buffer: bufferOf(tensor), shape, dtype: stored });
    if (stored === dtype) return wrapped;
    flush();
    return k.tensor(wrapped, { dtype });
  }

  function toTfjs(result: Tensor): tf.Tensor {
    const shape = [...result.shape];
    if (result.size === 0) return tf.zeros(shape);
    // `tf.tensor({ buffer })` would copy the buffer's padding too, and then read it back as data.
    const info = gpu.makeTensorInfo(shape, 'float32');
    const encoder = gpu.device.createCommandEncoder();
    encoder.copyBufferToBuffer(
      (result as Tensor & { buffer: GPUBuffer }).buffer,
      0,
      bufferOf(info),
      0,
      4 * result.size,
    );
    gpu.queue.submit([encoder.finish()]);
    return tf.engine().makeTensorFromTensorInfo(info);
  }

  return { toOperand, flush, toTfjs };
}
