// A pack is 16 bytes of a tensor, starting at a flat index that is a multiple of its length. Which thread
// takes which pack never depends on a pointer, so memory that is not aligned moves more slowly but gives the
// same bits.
#pragma once

#include "real.cuh"

template <class T>
constexpr int kPack = 16 / sizeof(T);

DEVICE bool isAligned(const void* pointer) { return (reinterpret_cast<Index>(pointer) & 15) == 0; }

template <class To, class From>
DEVICE To bitCast(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(&to, &from, sizeof(To));
  return to;
}

template <class T>
__device__ __noinline__ uint4 loadElements(const T* from, int count) {
  Run<T, kPack<T>> run{};
#pragma unroll
  for (int i = 0; i < kPack<T>; i++) {
    if (i < count) run.at[i] = from[i];
  }
  return bitCast<uint4>(run);
}

template <class T>
__device__ __noinline__ void storeElements(T* to, uint4 bits, int count) {
  const auto run = bitCast<Run<T, kPack<T>>>(bits);
#pragma unroll
  for (int i = 0; i < kPack<T>; i++) {
    if (i < count) to[i] = run.at[i];
  }
}

// Elements from `count` on read as 0.
template <class T>
DEVICE uint4 loadPack(const T* from, int count = kPack<T>) {
  return count == kPack<T> && isAligned(from) ? *reinterpret_cast<const uint4*>(from)
                                              : loadElements(from, count);
}

template <class T>
DEVICE void storePack(T* to, uint4 bits, int count = kPack<T>) {
  if (count == kPack<T> && isAligned(to))
    storeGlobal(to, bits);
  else
    storeElements(to, bits, count);
}

// Starts a whole pack on its way to shared memory.
template <class T>
DEVICE void stagePack(T* to, const T* from) {
  if (isAligned(from))
    copyAsync(reinterpret_cast<uint4*>(to), reinterpret_cast<const uint4*>(from));
  else
    *reinterpret_cast<uint4*>(to) = loadElements(from, kPack<T>);
}

template <class T>
using Values = Run<Compute<T>, kPack<T>>;

// 16-bit values convert two to a word.
template <class T, int N>
using Stored = std::conditional_t<sizeof(T) == 2 && N % 2 == 0, Run<unsigned, (N + 1) / 2>, Run<T, N>>;

template <class T, int N>
DEVICE Run<Compute<T>, N> widenRun(const Stored<T, N>& stored) {
  Run<Compute<T>, N> values;
#pragma unroll
  for (int i = 0; i < N; i++) {
    if constexpr (sizeof(T) > 2 || N == 1) {
      values.at[i] = widen(stored.at[i]);
    } else if constexpr (std::is_same_v<T, Float16>) {
      const float2 pair = __half22float2(bitCast<__half2>(stored.at[i / 2]));
      values.at[i] = i % 2 ? pair.y : pair.x;
    } else {
      values.at[i] = __uint_as_float(i % 2 ? stored.at[i / 2] & 0xffff0000u : stored.at[i / 2] << 16);
    }
  }
  return values;
}

template <class T, int N>
DEVICE Stored<T, N> narrowRun(const Run<Compute<T>, N>& values) {
  Stored<T, N> stored;
#pragma unroll
  for (int i = 0; i < int(sizeof stored.at / sizeof stored.at[0]); i++) {
    if constexpr (sizeof(T) > 2 || N == 1)
      stored.at[i] = narrow<T>(values.at[i]);
    else if constexpr (std::is_same_v<T, Float16>)
      stored.at[i] = bitCast<unsigned>(__floats2half2_rn(values.at[2 * i], values.at[2 * i + 1]));
    else
      stored.at[i] = bitCast<unsigned>(__floats2bfloat162_rn(values.at[2 * i], values.at[2 * i + 1]));
  }
  return stored;
}

template <class T>
DEVICE Values<T> unpack(uint4 bits) {
  return widenRun<T, kPack<T>>(bitCast<Stored<T, kPack<T>>>(bits));
}
template <class T>
DEVICE uint4 pack(const Values<T>& values) {
  return bitCast<uint4>(narrowRun<T>(values));
}

// These two need the run to be aligned.
template <int N, class T>
DEVICE Run<Compute<T>, N> loadRun(const T* from) {
  const Stored<T, N> stored = *reinterpret_cast<const Stored<T, N>*>(from);
  return widenRun<T, N>(stored);
}

template <int N, class T>
DEVICE void storeRun(T* to, const Run<Compute<T>, N>& values) {
  *reinterpret_cast<Stored<T, N>*>(to) = narrowRun<T>(values);
}

// The greatest of a pack's values that is not NaN. 16-bit values are compared two at a time, unconverted.
template <class T>
DEVICE Compute<T> packMax(uint4 bits) {
  if constexpr (sizeof(T) == 2) {
    using Pair = std::conditional_t<std::is_same_v<T, Float16>, __half2, __nv_bfloat162>;
    const Pair best = __hmax2(__hmax2(bitCast<Pair>(bits.x), bitCast<Pair>(bits.y)),
                              __hmax2(bitCast<Pair>(bits.z), bitCast<Pair>(bits.w)));
    const Run<float, 2> pair = widenRun<T, 2>({{bitCast<unsigned>(best)}});
    return fmax(pair.at[0], pair.at[1]);
  } else {
    const Values<T> values = unpack<T>(bits);
    Compute<T> best = values.at[0];
#pragma unroll
    for (int i = 1; i < kPack<T>; i++) best = fmax(best, values.at[i]);
    return best;
  }
}

// The same of `highest` and a thread's packs in shared memory.
template <class T>
DEVICE Compute<T> stashMax(Compute<T> highest, const uint4* stash, int count) {
  if constexpr (sizeof(T) == 2) {
    using Pair = std::conditional_t<std::is_same_v<T, Float16>, __half2, __nv_bfloat162>;
    const auto higher = [](unsigned a, unsigned b) {
      return bitCast<unsigned>(__hmax2(bitCast<Pair>(a), bitCast<Pair>(b)));
    };
    // NaN in either format.
    unsigned best = 0x7fff7fff;
#pragma unroll 4
    for (int i = 0; i < count; i++) {
      const uint4 bits = stash[i * blockDim.x];
      best = higher(higher(higher(higher(best, bits.x), bits.y), bits.z), bits.w);
    }
    return fmax(highest, packMax<T>({best, best, best, best}));
  } else {
#pragma unroll 4
    for (int i = 0; i < count; i++) highest = fmax(highest, packMax<T>(stash[i * blockDim.x]));
    return highest;
  }
}

// Stores a pack's values unnarrowed, as an unreduced loss is.
template <class C, int N>
DEVICE void storeValues(C* to, const Run<C, N>& values, int count) {
  const auto packs = bitCast<Run<uint4, N / kPack<C>>>(values);
#pragma unroll
  for (int i = 0; i < N / kPack<C>; i++) {
    storePack(to + i * kPack<C>, packs.at[i], clampCount(count - i * kPack<C>, kPack<C>));
  }
}
