// Operands whose dtype is known only at run time, which keeps kernels templated on the input's dtype alone.
#pragma once

#include "real.cuh"

// A complex dtype has the code of its parts.
// @arguments
enum Dtype : int32_t {
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kUint8,
  kInt32,
  kInt64,
  kComplex64 = kFloat32,
  kComplex128 = kFloat64
};

template <class T>
constexpr Dtype kDtypeOf = std::is_same_v<T, Float16>    ? kFloat16
                           : std::is_same_v<T, Bfloat16> ? kBfloat16
                           : sizeof(T) == 4              ? kFloat32
                                                         : kFloat64;

// @arguments
struct Typed {
  void* memory;
  Dtype dtype;

  template <class Visit>
  DEVICE auto visit(Visit visitor) const {
    switch (dtype) {
      case kFloat16:
        return visitor(static_cast<Float16*>(memory));
      case kBfloat16:
        return visitor(static_cast<Bfloat16*>(memory));
      case kFloat32:
        return visitor(static_cast<float*>(memory));
      case kFloat64:
        return visitor(static_cast<double*>(memory));
      case kUint8:
        return visitor(static_cast<unsigned char*>(memory));
      case kInt32:
        return visitor(static_cast<int*>(memory));
      default:
        return visitor(static_cast<Index*>(memory));
    }
  }

  // Of an integer dtype. The one branch is outside the loads, so that all N are in flight together.
  template <int N, class IndexOf>
  DEVICE Run<Index, N> integers(IndexOf indexOf) const {
    const auto load = [&](auto* from) {
      Run<Index, N> values;
#pragma unroll
      for (int i = 0; i < N; i++) values.at[i] = from[indexOf(i)];
      return values;
    };
    if (dtype == kInt64) return load(static_cast<const Index*>(memory));
    return dtype == kInt32 ? load(static_cast<const int*>(memory))
                           : load(static_cast<const unsigned char*>(memory));
  }

  DEVICE void prefetchInteger(Index at) const {
    prefetchToL2(static_cast<const char*>(memory) + at * (dtype == kInt64 ? 8 : dtype == kInt32 ? 4 : 1));
  }

  DEVICE Index integer(Index at) const {
    return integers<1>([at](int) { return at; }).at[0];
  }
};

template <class C>
__device__ __noinline__ C loadConverted(Typed from, Index at) {
  return from.visit([&](auto* data) { return C(widen(data[at])); });
}

template <class C>
DEVICE C loadAs(const Typed& from, Index at) {
  if (from.dtype == kDtypeOf<C>) return static_cast<const C*>(from.memory)[at];
  return loadConverted<C>(from, at);
}

// A call would first wait for the caller's other loads, so the usual dtypes make none.
DEVICE double loadScalar(const Typed& from) {
  return from.dtype == kFloat32 ? *static_cast<const float*>(from.memory) : loadAs<double>(from, 0);
}

template <class C, int N>
__device__ __noinline__ Run<C, N> loadConvertedRun(Typed from, Index at, int count) {
  return from.visit([&](auto* data) {
    using Stored = Run<std::remove_pointer_t<decltype(data)>, N>;
    Stored stored{};
    if (count == N && reinterpret_cast<Index>(data) % alignof(Stored) == 0) {
      stored = *reinterpret_cast<const Stored*>(data + at);
    } else {
#pragma unroll
      for (int i = 0; i < N; i++) {
        if (i < count) stored.at[i] = data[at + i];
      }
    }
    Run<C, N> values;
#pragma unroll
    for (int i = 0; i < N; i++) values.at[i] = C(widen(stored.at[i]));
    return values;
  });
}

// `at` is a multiple of N. Elements from `count` on read as 0.
template <class C, int N>
DEVICE Run<C, N> loadRunAs(const Typed& from, Index at, int count) {
  const bool isDirect = from.dtype == kDtypeOf<C> && reinterpret_cast<Index>(from.memory) % 16 == 0;
  if (!isDirect || count != N) return loadConvertedRun<C, N>(from, at, count);
  return *reinterpret_cast<const Run<C, N>*>(static_cast<const C*>(from.memory) + at);
}
