#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

// A vector of a tile, and its last few elements: one body serves both.
template <class T>
struct WholeVector {
  Index index;

  LOGLIK_INLINE Vec<T> get(const T* from) const { return load(from + index); }
  LOGLIK_INLINE void put(T* to, Vec<T> value) const { store(to + index, value); }
  LOGLIK_INLINE Vec<T> or_else(Vec<T> value, Vec<T>) const { return value; }
};

template <class T>
struct PartVector {
  Index index, count;

  LOGLIK_INLINE Vec<T> get(const T* from) const { return load_first(from + index, count); }
  LOGLIK_INLINE void put(T* to, Vec<T> value) const { store_first(to + index, value, count); }
  // Replaces the lanes past the end.
  LOGLIK_INLINE Vec<T> or_else(Vec<T> value, Vec<T> other) const {
    return first_lanes<T>(count) ? value : other;
  }
};

template <class T, class Body>
LOGLIK_INLINE void for_vectors(Index count, Body body) {
  Index i = 0;
  for (; i + kLanes<T> <= count; i += kLanes<T>) body(WholeVector<T>{i});
  if (i < count) body(PartVector<T>{i, count - i});
}

}  // namespace loglik::LOGLIK_ISA
