// Every instruction that differs between architectures, each with its general form beside it.
#pragma once

#define DEVICE __device__ __forceinline__

constexpr bool kHasFloat64Mma = __CUDA_ARCH__ >= 800;

// It starts on a line. After a kernel's static variables it would not, and copies into it would then fetch
// each sector twice.
template <class T>
DEVICE T* dynamicShared() {
  extern __shared__ __align__(128) uint4 sharedWords[];
  return reinterpret_cast<T*>(sharedWords);
}

// A kernel may be scheduled while the one before it drains. It touches no memory until this returns.
DEVICE void awaitPreviousKernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Stops the compiler from working a value out again at each use.
DEVICE int computedOnce(int value) {
  asm volatile("" : "+r"(value));
  return value;
}

DEVICE long long computedOnce(long long value) {
  asm volatile("" : "+l"(value));
  return value;
}

template <class T>
DEVICE T* computedOnce(T* global) {
  asm volatile("" : "+l"(global));
  __builtin_assume(__isGlobal(global));
  return global;
}

template <class T>
DEVICE T* computedOnceInShared(T* shared) {
  return static_cast<T*>(
      __cvta_shared_to_generic(unsigned(computedOnce(int(__cvta_generic_to_shared(shared))))));
}

DEVICE int multiprocessorIndex() {
  int index;
  asm volatile("mov.u32 %0, %%smid;" : "=r"(index));
  return index;
}

DEVICE float approximateExp2(float x) {
  float y;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

DEVICE float approximateReciprocal(float x) {
  float y;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y) : "f"(x));
  return y;
}

// a · b + c, held to [0, 1] at no cost. NaN becomes 0.
DEVICE float saturatedFma(float a, float b, float c) {
  asm("fma.rn.sat.f32 %0, %0, %1, %2;" : "+f"(a) : "f"(b), "f"(c));
  return a;
}

// Good to 22 bits, with no branch. A subnormal argument counts as 0.
DEVICE float approximateRsqrt(float x) {
  asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
  return x;
}

DEVICE double approximateRsqrt(double x) {
  asm("rsqrt.approx.ftz.f64 %0, %0;" : "+d"(x));
  return x;
}

// The compiler splits a plain assignment into four stores when it has put the words together itself.
DEVICE void storeGlobal(void* to, uint4 bits) {
  asm volatile("st.global.v4.b32 [%0], {%1,%2,%3,%4};" ::"l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z),
               "r"(bits.w)
               : "memory");
}

// The same, as the first that L2 gives up. A kernel that mostly writes then keeps its inputs there.
DEVICE void storeStreaming(void* to, uint4 bits) {
  asm volatile("st.global.cs.v4.b32 [%0], {%1,%2,%3,%4};" ::"l"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z),
               "r"(bits.w)
               : "memory");
}

// A barrier of the whole block, which then stores packs from its shared memory in that way.
DEVICE void storeFromBlock(void* to, const uint4* from, int packs) {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (threadIdx.x > 0 || packs == 0) return;
  asm volatile(
      "{\n"
      ".reg .b64 policy;\n"
      "createpolicy.fractional.L2::evict_first.b64 policy, 1.0;\n"
      "cp.async.bulk.global.shared::cta.bulk_group.L2::cache_hint [%0], [%1], %2, policy;\n"
      "cp.async.bulk.commit_group;\n"
      "cp.async.bulk.wait_group.read 0;\n"
      "}" ::"l"(to),
      "r"(unsigned(__cvta_generic_to_shared(from))), "r"(16 * packs)
      : "memory");
#else
  __syncthreads();
#pragma unroll 4
  for (int i = threadIdx.x; i < packs; i += blockDim.x) storeStreaming(static_cast<uint4*>(to) + i, from[i]);
#endif
}

// Global to shared. The copy has landed once the same thread has called awaitCopies.
template <class T>
DEVICE void copyAsync(T* to, const T* from) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(to);
  if constexpr (sizeof(T) == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(address), "l"(from) : "memory");
  } else if constexpr (sizeof(T) >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(address), "l"(from), "n"(sizeof(T))
                 : "memory");
  } else
#endif
    *to = *from;
}

// `from` is not read unless `counts`.
template <class T>
DEVICE void copyAsyncOrZero(T* to, const T* from, bool counts) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(to), bytes = counts ? sizeof(T) : 0;
  asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(address), "l"(from), "n"(sizeof(T)),
               "r"(bytes)
               : "memory");
#else
  *to = counts ? *from : T{};
#endif
}

DEVICE void closeCopyGroup() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// For all but the newest `Pending` groups.
template <int Pending>
DEVICE void awaitCopyGroups() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

DEVICE void awaitCopies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}

DEVICE int loadAcquire(const int* from) {
  int value;
  asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(from) : "memory");
  return value;
}

DEVICE void storeRelease(int* to, int value) {
  asm volatile("st.release.gpu.global.s32 [%0], %1;" ::"l"(to), "r"(value) : "memory");
}

// These reach L2 each time, and wait for no other access. Each word moves whole.
DEVICE int loadRelaxed(const int* from) {
  int value;
  asm volatile("ld.relaxed.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(from));
  return value;
}

DEVICE ulonglong2 loadRelaxed(const ulonglong2* from) {
  ulonglong2 words;
  asm volatile("ld.relaxed.gpu.global.v2.u64 {%0,%1}, [%2];"
               : "=l"(words.x), "=l"(words.y)
               : "l"(from)
               : "memory");
  return words;
}

DEVICE void storeRelaxed(ulonglong2* to, ulonglong2 words) {
  asm volatile("st.relaxed.gpu.global.v2.u64 [%0], {%1,%2};" ::"l"(to), "l"(words.x), "l"(words.y)
               : "memory");
}

DEVICE void prefetchToL2(const void* from) { asm volatile("prefetch.global.L2 [%0];" ::"l"(from)); }

DEVICE unsigned warpOr(unsigned bits) {
#if __CUDA_ARCH__ >= 800
  return __reduce_or_sync(~0u, bits);
#else
  for (int step = 16; step > 0; step >>= 1) bits |= __shfl_xor_sync(~0u, bits, step);
  return bits;
#endif
}

DEVICE int warpMax(int value) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(~0u, value);
#else
  for (int step = 16; step > 0; step >>= 1) value = max(value, __shfl_xor_sync(~0u, value, step));
  return value;
#endif
}

// Orders shared memory alone: a full release would wait for every store of the row before. Before sm_90 the
// host launches no clusters.
DEVICE void syncCluster() {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "fence.release.sync_restrict::shared::cta.cluster;\n"
      "barrier.cluster.arrive.relaxed;\n"
      "barrier.cluster.wait;" ::
          : "memory");
#endif
}

template <class T>
DEVICE const T* inClusterBlock(const T* shared, int rank) {
#if __CUDA_ARCH__ >= 900
  asm("mapa.u64 %0, %0, %1;" : "+l"(shared) : "r"(rank));
#endif
  return shared;
}

// c += a · b for a warp's 16×4 by 4×8. With g = lane / 4 and t = lane % 4, a lane holds a[g][t] and a[g +
// 8][t], b[t][g], and c at rows g and g + 8, columns 2t and 2t + 1.
DEVICE void mma16x8x4(double& c0, double& c1, double& c2, double& c3, double a0, double a1, double b) {
#if __CUDA_ARCH__ >= 900
  asm volatile("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
               : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
               : "d"(a0), "d"(a1), "d"(b));
#elif __CUDA_ARCH__ >= 800
  asm volatile(
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(c0), "+d"(c1), "+d"(c2), "+d"(c3)
      : "d"(a0), "d"(a1), "d"(b));
#endif
}
