// Moves values between lanes.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

// Lane i of the result is lane `Pick::from(i)` of `a` followed by `b`.
template <class Pick, class V, int... kLane>
LOGLIK_INLINE V shuffle(V a, V b) {
  if constexpr (sizeof...(kLane) < kLanes<LaneOf<V>>) {
    return shuffle<Pick, V, kLane..., sizeof...(kLane)>(a, b);
  } else {
#if defined(__clang__)
    return __builtin_shufflevector(a, b, Pick::from(kLane)...);
#else
    return __builtin_shuffle(a, b, decltype(a < b){Pick::from(kLane)...});
#endif
  }
}

// The vector of element(0), element(1) and so on.
template <class T, class Element, int... kLane>
LOGLIK_INLINE Vec<T> from_lanes(Element element) {
  if constexpr (sizeof...(kLane) < kLanes<T>) {
    return from_lanes<T, Element, kLane..., sizeof...(kLane)>(element);
  } else {
    return Vec<T>{element(kLane)...};
  }
}

template <int kDistance>
struct Partner {
  static constexpr int from(int lane) { return lane ^ kDistance; }
};

// Combines all lanes as a tree, and gives the result in each.
template <class V, class Combine, int kDistance = kLanes<LaneOf<V>> / 2>
LOGLIK_INLINE V across_lanes(V value, Combine combine) {
  value = combine(value, shuffle<Partner<kDistance>>(value, value));
  if constexpr (kDistance > 1) value = across_lanes<V, Combine, kDistance / 2>(value, combine);
  return value;
}

template <class V>
LOGLIK_INLINE LaneOf<V> sum_lanes(V value) {
  return across_lanes(value, [](V a, V b) LOGLIK_LAMBDA { return a + b; })[0];
}

template <int kPart>
struct Deinterleave {
  static constexpr int from(int lane) { return 2 * lane + kPart; }
};

// Interleaves the low or high halves of each group of `kGroup` lanes.
template <int kWidth, int kGroup, int kHalf>
struct Zip {
  static constexpr int from(int lane) {
    return lane / kGroup * kGroup + kHalf * kGroup / 2 + lane % kGroup / 2 + lane % 2 * kWidth;
  }
};

// Interleaves the even or odd groups of `kGroup` lanes.
template <int kWidth, int kGroup, int kOdd>
struct Weave {
  static constexpr int from(int lane) {
    return (lane & ~kGroup) + kOdd * kGroup + (lane & kGroup ? kWidth : 0);
  }
};

template <int kGroup, class V, int kWidth>
LOGLIK_INLINE void transpose_groups(V (&rows)[kWidth]) {
  if constexpr (kGroup < kWidth) {
    unrolled<kWidth>([&](auto i) LOGLIK_LAMBDA {
      if constexpr (!(i & kGroup)) {
        const V a = rows[i], b = rows[i + kGroup];
        rows[i] = shuffle<Weave<kWidth, kGroup, 0>>(a, b);
        rows[i + kGroup] = shuffle<Weave<kWidth, kGroup, 1>>(a, b);
      }
    });
    transpose_groups<kGroup * 2>(rows);
  }
}

// Works within 16 bytes first, where shuffles are cheapest, and then moves whole groups.
template <class V, int kWidth>
LOGLIK_INLINE void transpose(V (&rows)[kWidth]) {
  constexpr int kGroup = 16 / sizeof(LaneOf<V>);
  unrolled<kGroup / 2>([&](auto) LOGLIK_LAMBDA {
    V zipped[kWidth];
    unrolled<kWidth>([&](auto i) LOGLIK_LAMBDA {
      constexpr int kFirst = i / kGroup * kGroup + i % kGroup / 2;
      zipped[i] = shuffle<Zip<kWidth, kGroup, i % 2>>(rows[kFirst], rows[kFirst + kGroup / 2]);
    });
    unrolled<kWidth>([&](auto i) LOGLIK_LAMBDA { rows[i] = zipped[i]; });
  });
  transpose_groups<kGroup>(rows);
}

// Step `kStep` of making vector `kOut` of a transpose, which takes the lanes that vector `kStep` holds.
template <int kWidth, int kColumns, bool kToLanes, int kOut, int kStep>
struct NarrowPick {
  static constexpr int from(int lane) {
    const int place = kOut * kWidth + lane;
    const int element = kToLanes ? lane * kColumns + kOut : place % kColumns * kWidth + place / kColumns;
    if (element / kWidth == kStep) return kWidth + element % kWidth;
    return kStep == 1 && element < kWidth ? element : lane;
  }
};

// Between a lane's worth of short rows that lie side by side, and a vector for each column.
template <bool kToLanes, class V, int kColumns>
LOGLIK_INLINE void transpose_narrow(V (&vectors)[kColumns]) {
  V moved[kColumns];
  unrolled<kColumns>([&](auto out) LOGLIK_LAMBDA {
    moved[out] = vectors[0];
    unrolled<kColumns - 1>([&](auto i) LOGLIK_LAMBDA {
      using Pick = NarrowPick<kLanes<LaneOf<V>>, kColumns, kToLanes, decltype(out){}, decltype(i){} + 1>;
      moved[out] = shuffle<Pick>(moved[out], vectors[i + 1]);
    });
  });
  unrolled<kColumns>([&](auto i) LOGLIK_LAMBDA { vectors[i] = moved[i]; });
}

}  // namespace loglik::LOGLIK_ISA
