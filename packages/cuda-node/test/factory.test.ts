import { createCuda, LoglikError } from '@loglik/cuda-node';
import { expect, test } from 'vitest';
import { absence } from './device.js';

test.runIf(absence)('with no GPU, the factory names what is missing and a remedy', () => {
  expect(absence).toBeInstanceOf(LoglikError);
  expect(absence.code).toBe('BACKEND_UNAVAILABLE');
  expect(absence.message).toMatch(/^createCuda: .+; (install|use) /);
});

test.each([
  [{ device: -1 }, 'device must be an ordinal'],
  [{ device: 0.5 }, 'device must be an ordinal'],
  [{ stream: 7 }, 'stream must be a CUstream as a bigint'],
  [{ stream: -1n }, 'stream must be a CUstream as a bigint'],
  [{ default_dtype: 'float32' }, 'use defaultDtype'],
])('the factory refuses %o', async (options, message) => {
  await expect(createCuda(options)).rejects.toMatchObject({
    code: 'INVALID_ARGUMENT',
    message: expect.stringContaining(message),
  });
});

test('a device that is not there is unavailable', async () => {
  await expect(createCuda({ device: 1000 })).rejects.toMatchObject({ code: 'BACKEND_UNAVAILABLE' });
});
