// Core's plans and views, as the matrix kernels take them.
import type { Dtype } from '@loglik/core';
import { BYTES_PER_ELEMENT, type MatrixPlan, type MatrixView, type VectorView } from '@loglik/core/backend';
import type { Pointer } from '../device/addon.js';
import { faultPointer } from '../device/faults.js';
import type { MatrixBatch, View } from '../generated/arguments.js';

export function viewArguments(view: MatrixView<Pointer>, dtype: Dtype): View & { data: Pointer } {
  const { memory, offset, batchStride, rowStride, columnStride, isConjugate } = view;
  return {
    data: memory + offset * BYTES_PER_ELEMENT[dtype],
    batchStride,
    rowStride,
    columnStride,
    isConjugate,
  };
}

export function startOf(view: VectorView<Pointer> | null, dtype: Dtype): Pointer | null {
  return view && view.memory + view.offset * BYTES_PER_ELEMENT[dtype];
}

export function batchArguments({ batch, n, info, fault }: MatrixPlan<Pointer>): MatrixBatch {
  return { count: batch, n, info, fault: faultPointer(fault) };
}
