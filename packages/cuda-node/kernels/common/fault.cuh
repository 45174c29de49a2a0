// A call's first bad label, target, variance or matrix. src/device/faults.ts decodes it.
#pragma once

#include "kernel.cuh"

// Each word holds the complemented index above 22 bits of the value, so that three independent maxima agree
// on the lowest index and keep its value, with no lock. All zeros is no fault.
struct Fault {
  unsigned long long words[3];
};

inline __device__ __noinline__ void recordFaultBits(Fault* fault, Index index, unsigned long long bits,
                                                    bool isFloat) {
  constexpr unsigned long long kPiece = (1 << 22) - 1;
  const unsigned long long key = ~static_cast<unsigned long long>(index) << 22;
  // Spares the atomics when nearly everything is bad.
  if (!fault || __ldcg(fault->words) > (key | kPiece)) return;
  atomicMax(&fault->words[0], key | (bits & kPiece));
  atomicMax(&fault->words[1], key | (bits >> 22 & kPiece));
  atomicMax(&fault->words[2], key | bits >> 44 | (isFloat ? 1 << 20 : 0));
  // The block's sums are posted with no fence, and whoever collects them must see this.
  __threadfence();
}

DEVICE void recordFault(Fault* fault, Index index, Index value) {
  recordFaultBits(fault, index, value, false);
}

DEVICE void recordFault(Fault* fault, Index index, double value) {
  recordFaultBits(fault, index, __double_as_longlong(value), true);
}

DEVICE bool hasFault(const Fault* fault) { return fault && __ldcg(fault->words) != 0; }
