// Vectors that go through a formula side by side. A processor looks only so far ahead: along one long chain
// of dependent instructions, such as exp's, it finds too little else to start. Pairs nest.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

template <class V>
struct Pair;

template <class V>
struct Lane<Pair<V>> : Lane<V> {};

// For formulas that serve vectors and pairs alike.
template <class M, class V>
LOGLIK_INLINE V select(M mask, V yes, V no) {
  return mask ? yes : no;
}

template <class V, class Body>
LOGLIK_INLINE auto each(V value, Body body) {
  return body(value);
}

template <class V>
LOGLIK_INLINE Pair<V> pair(V a, V b) {
  return {a, b};
}

template <class V, class Body>
LOGLIK_INLINE auto each(Pair<V> value, Body body) {
  return pair(each(value.a, body), each(value.b, body));
}

template <class V, class Body>
LOGLIK_INLINE auto each(V first, V second, Body body) {
  return body(first, second);
}

template <class V, class Body>
LOGLIK_INLINE auto each(Pair<V> first, Pair<V> second, Body body) {
  return pair(each(first.a, second.a, body), each(first.b, second.b, body));
}

template <class V>
struct Pair {
  Pair() = default;
  LOGLIK_INLINE Pair(V a, V b) : a(a), b(b) {}
  // A vector or a number beside a pair stands for both of its members.
  LOGLIK_INLINE Pair(Vec<LaneOf<V>> both) : a(both), b(both) {}
  LOGLIK_INLINE Pair(LaneOf<V> all) : Pair(splat(all)) {}

#define LOGLIK_OPERATOR(op) \
  friend LOGLIK_INLINE auto operator op(Pair x, Pair y) { return pair(x.a op y.a, x.b op y.b); }
  // clang-format off
  LOGLIK_OPERATOR(+) LOGLIK_OPERATOR(-) LOGLIK_OPERATOR(*) LOGLIK_OPERATOR(/) LOGLIK_OPERATOR(&) LOGLIK_OPERATOR(|)
  LOGLIK_OPERATOR(<) LOGLIK_OPERATOR(>) LOGLIK_OPERATOR(>=) LOGLIK_OPERATOR(==) LOGLIK_OPERATOR(!=)
#undef LOGLIK_OPERATOR

  friend LOGLIK_INLINE Pair operator-(Pair x) { return {-x.a, -x.b}; }
  // clang-format on
  friend LOGLIK_INLINE Pair operator~(Pair x) { return {~x.a, ~x.b}; }
  friend LOGLIK_INLINE Pair abs(Pair x) { return {abs(x.a), abs(x.b)}; }
  friend LOGLIK_INLINE Pair min(Pair x, Pair y) { return {min(x.a, y.a), min(x.b, y.b)}; }
  friend LOGLIK_INLINE Pair max(Pair x, Pair y) { return {max(x.a, y.a), max(x.b, y.b)}; }
  friend LOGLIK_INLINE Pair times(Pair x, Pair y) { return {times(x.a, y.a), times(x.b, y.b)}; }
  friend LOGLIK_INLINE Pair fma(Pair x, Pair y, Pair z) { return {fma(x.a, y.a, z.a), fma(x.b, y.b, z.b)}; }
  friend LOGLIK_INLINE Pair fnma(Pair x, Pair y, Pair z) {
    return {fnma(x.a, y.a, z.a), fnma(x.b, y.b, z.b)};
  }
  friend LOGLIK_INLINE bool any(Pair mask) { return any(mask.a | mask.b); }

  template <class M>
  friend LOGLIK_INLINE Pair select(Pair<M> mask, Pair yes, Pair no) {
    return {select(mask.a, yes.a, no.a), select(mask.b, yes.b, no.b)};
  }

  V a, b;
};

// `value` where the mask is set and 0 elsewhere, in one instruction.
template <class M, class V>
LOGLIK_INLINE V where(M mask, V value) {
  return (V)(mask & (M)value);
}

template <class M, class V>
LOGLIK_INLINE Pair<V> where(Pair<M> mask, Pair<V> value) {
  return {where(mask.a, value.a), where(mask.b, value.b)};
}

template <class M, class V>
LOGLIK_INLINE Pair<V> where(M mask, Pair<V> value) {
  return {where(mask, value.a), where(mask, value.b)};
}

// `value` in every lane of a vector or pair.
template <class V>
LOGLIK_INLINE V all(LaneOf<V> value) {
  return V(splat(value));
}

// Calls body(vector) for each of a pair's vectors in turn.
template <class V, class Body>
LOGLIK_INLINE void for_members(V value, Body body) {
  body(value);
}

template <class V, class Body>
LOGLIK_INLINE void for_members(Pair<V> value, Body body) {
  for_members(value.a, body), for_members(value.b, body);
}

// Combines a pair's vectors into one.
template <class V, class Combine>
LOGLIK_INLINE V merge(V value, Combine) {
  return value;
}

template <class V, class Combine>
LOGLIK_INLINE auto merge(Pair<V> value, Combine combine) {
  return merge(combine(value.a, value.b), combine);
}

}  // namespace loglik::LOGLIK_ISA
