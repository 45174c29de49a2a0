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
    *reinterpret_cast<uint4*>(to) = bits;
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

template <class T>
DEVICE Values<T> unpack(uint4 bits) {
  if constexpr (sizeof(T) > 2) {
    return bitCast<Values<T>>(bits);
  } else {
    const unsigned words[4] = {bits.x, bits.y, bits.z, bits.w};
    Values<T> values;
#pragma unroll
    for (int i = 0; i < 4; i++) {
      if constexpr (std::is_same_v<T, Float16>) {
        const float2 pair = __half22float2(bitCast<__half2>(words[i]));
        values.at[2 * i] = pair.x;
        values.at[2 * i + 1] = pair.y;
      } else {
        values.at[2 * i] = __uint_as_float(words[i] << 16);
        values.at[2 * i + 1] = __uint_as_float(words[i] & 0xffff0000u);
      }
    }
    return values;
  }
}

template <class T>
DEVICE uint4 pack(const Values<T>& values) {
  if constexpr (sizeof(T) > 2) {
    return bitCast<uint4>(values);
  } else {
    unsigned words[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float low = values.at[2 * i], high = values.at[2 * i + 1];
      if constexpr (std::is_same_v<T, Float16>)
        words[i] = bitCast<unsigned>(__floats2half2_rn(low, high));
      else
        words[i] = bitCast<unsigned>(__floats2bfloat162_rn(low, high));
    }
    return {words[0], words[1], words[2], words[3]};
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
