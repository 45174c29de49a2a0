// Loops whose one body serves several vectors at once, one vector, and the last few elements.
#pragma once

#include "pair.h"

namespace loglik::LOGLIK_ISA {

// `kCount` whole vectors. Its values are pairs if there are several.
template <class T, int kCount = 1>
struct Vectors {
  Index index;

  LOGLIK_INLINE auto get(const T* from) const {
    if constexpr (kCount == 1) {
      return load(from + index);
    } else {
      return pair(Half{0}.get(from + index), Half{kCount / 2 * kLanes<T>}.get(from + index));
    }
  }

  template <class V>
  LOGLIK_INLINE void put(T* to, V value) const {
    if constexpr (kCount == 1) {
      store(to + index, value);
    } else {
      Half{0}.put(to + index, value.a), Half{kCount / 2 * kLanes<T>}.put(to + index, value.b);
    }
  }

  // Asks for the elements that lie `distance` beyond these.
  LOGLIK_INLINE void prefetch(const T* from, Index distance) const {
    unrolled<divide_up(kCount * kVectorBytes, kCacheLine)>([&](auto line) LOGLIK_LAMBDA {
      LOGLIK_ISA::prefetch(uintptr_t(from + index) + distance * sizeof(T) + line * kCacheLine);
    });
  }

  template <class V>
  LOGLIK_INLINE V or_else(V value, T) const {
    return value;
  }

 private:
  using Half = Vectors<T, kCount / 2>;
};

template <class T>
struct PartVector {
  Index index, count;

  LOGLIK_INLINE Vec<T> get(const T* from) const { return load_first(from + index, count); }
  LOGLIK_INLINE void put(T* to, Vec<T> value) const { store_first(to + index, value, count); }
  LOGLIK_INLINE void prefetch(const T*, Index) const {}
  // Replaces the lanes past the end.
  LOGLIK_INLINE Vec<T> or_else(Vec<T> value, T other) const {
    return first_lanes<T>(count) ? value : splat(other);
  }
};

template <class T, int kAtOnce = 1, class Body>
LOGLIK_INLINE void for_vectors(Index count, Body body) {
  Index i = 0;
  for (; i + kAtOnce * kLanes<T> <= count; i += kAtOnce * kLanes<T>) body(Vectors<T, kAtOnce>{i});
  if constexpr (kAtOnce == 1) {
    if (i < count) body(PartVector<T>{i, count - i});
  } else {
    for (; i < count; i += kLanes<T>) body(PartVector<T>{i, min<Index>(kLanes<T>, count - i)});
  }
}

// The least and the greatest of `start` and the values added, in each lane. NaN is passed over.
template <class T>
struct Extremes {
  explicit Extremes(T start) : lowest(splat(start)), highest(splat(start)) {}

  template <class V>
  LOGLIK_INLINE void add(V values) {
    for_members(values, [&](Vec<T> v) LOGLIK_LAMBDA { lowest = min(v, lowest), highest = max(v, highest); });
  }

  bool are_within(T low, T high) const { return !any((lowest < low) | (highest > high)); }

  Vec<T> lowest, highest;
};

}  // namespace loglik::LOGLIK_ISA
