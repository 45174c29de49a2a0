import type { TypedArray } from '../api/operand.js';
import type { Driver } from '../driver.js';
import { LoglikError } from '../errors.js';
import { newStorage, type Storage } from './storage.js';

/** The length of Node 20's longest `Uint8Array`. Its wider typed arrays can hold more bytes. */
const MAX_BYTE_VIEW = 2 ** 32;

function bytesOf({ buffer, byteOffset, byteLength }: TypedArray): Uint8Array {
  try {
    return new Uint8Array(buffer, byteOffset, byteLength);
  } catch (cause) {
    const rule = `this backend needs a Uint8Array of ${byteLength} bytes, which this runtime cannot make`;
    throw new LoglikError('UNSUPPORTED', `${rule}; use Node 22 or later, or split the batch`, { cause });
  }
}

export function upload<M>(driver: Driver<M>, memory: M, data: TypedArray): void {
  if (data.byteLength > MAX_BYTE_VIEW && driver.uploadLarge) driver.uploadLarge(memory, data);
  else driver.upload(memory, bytesOf(data));
}

/** The driver must have `borrow`. */
export function borrow<M>(driver: Driver<M>, data: TypedArray): Storage<M> {
  const { byteLength } = data;
  const memory =
    byteLength > MAX_BYTE_VIEW && driver.borrowLarge
      ? driver.borrowLarge(data)
      : driver.borrow!(bytesOf(data));
  return newStorage(memory, byteLength, null, data);
}
