// The instructions with which a warp multiplies 16-bit tiles, and a copy that may stop short.
#pragma once

#include "../../common/real.cuh"

constexpr bool kHasBfloat16Mma = __CUDA_ARCH__ >= 800;

// The first `count` elements of 16 aligned bytes, and zeros after them. It lands as copyAsync does.
template <class T>
DEVICE void copyStartAsync(T* to, const T* from, int count) {
#if __CUDA_ARCH__ >= 800
  const unsigned address = __cvta_generic_to_shared(to), bytes = count * sizeof(T);
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(address), "l"(from), "r"(bytes)
               : "memory");
#else
  constexpr int kWidth = 16 / sizeof(T);
  *reinterpret_cast<uint4*>(to) = count == kWidth ? __ldg(reinterpret_cast<const uint4*>(from)) : uint4{};
#pragma unroll 1
  for (int i = 0; i < count % kWidth; i++) to[i] = from[i];
#endif
}

// Four 8×8 blocks of 16 bits. Each lane points at one line of one of them.
DEVICE void loadBlocks(unsigned (&to)[4], const void* line, bool transposes) {
  asm volatile(
      "{ .reg .pred transposes; setp.ne.b32 transposes, %5, 0;\n"
      "@transposes ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0,%1,%2,%3}, [%4];\n"
      "@!transposes ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4]; }"
      : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
      : "r"(unsigned(__cvta_generic_to_shared(line))), "r"(int(transposes))
      : "memory");
}

#define HALF_MMA(shape, type, operands)                                                                \
  asm volatile("mma.sync.aligned." shape ".row.col.f32." type "." type ".f32 {%0,%1,%2,%3}, " operands \
               ", {%0,%1,%2,%3};"                                                                      \
               : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                        \
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))

// c += a · b for a warp's 16×16 by 16×8. `c` is laid out as in mma16x8x4.
template <class T>
DEVICE void mma16x8x16(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  if constexpr (std::is_same_v<T, Bfloat16>) {
    HALF_MMA("m16n8k16", "bf16", "{%4,%5,%6,%7}, {%8,%9}");
  } else if constexpr (__CUDA_ARCH__ >= 800) {
    HALF_MMA("m16n8k16", "f16", "{%4,%5,%6,%7}, {%8,%9}");
  } else {
    HALF_MMA("m16n8k8", "f16", "{%4,%5}, {%8}");
    HALF_MMA("m16n8k8", "f16", "{%6,%7}, {%9}");
  }
}
