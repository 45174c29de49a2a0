// For ops on long rows, of which there may be only one: the threads share a row in pieces, and each piece is
// summarised a cached block at a time, so that memory is read once.
#pragma once

#include "../common/convert.h"
#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {

// What a softmax needs of some logits, with d = (logit - peak) · inverse_temperature. Begin with `Summary{}`.
struct Summary {
  // Takes in the summary of more logits.
  void merge(const Summary& more, double inverse_temperature);

  double peak = -kLargest<double>;
  // How many have d = 0, Σ exp(d) over the others, and Σ -d · exp(d). A near-certain class rounds none away.
  double ties = 0;
  Sum<double> below{}, depth{};
};

// Of up to `kTile<T>` logits. While it computes, it fetches as many elements of `element_bytes` from `next`.
template <class T>
Summary summarise(const T* logits, Index count, T inverse_temperature, uintptr_t next, Index element_bytes);

// A whole row's softmax, or one in each lane. All but the peak are NaN if the row is all masked, or holds
// +Infinity or NaN.
template <class T, class Values = T>
struct RowSoftmax {
  // The peak comes off first, so that a shared offset costs no accuracy.
  template <class V>
  LOGLIK_INLINE V shifted(V logits) const {
    return (logits - peak) * inverse_temperature;
  }

  Values peak, log_total, entropy;
  T inverse_temperature;
};

template <class T>
RowSoftmax<T> softmax_of(const Summary& summary, T inverse_temperature);

// How rows are cut. It depends on the shape alone, so no bit depends on the threads.
struct RowPieces {
  RowPieces(const Context& context, Index positions, Index classes, double nanoseconds_per_class);

  Index begin(Index piece) const { return piece < count ? piece * length : classes; }

  Index classes;
  // The pieces of a row, and the classes of each but the last.
  Index count, length;
  // Its units are the pieces of all rows.
  Schedule schedule;
};

// A block of a tensor's elements, as T.
template <class T>
struct Block {
  Block(Typed from, Index offset, Index count, Index size)
      : values(read(from, offset, count, buffer)),
        count(count),
        next_(uintptr_t(from.at(size - offset >= 2 * count ? offset + count : offset))),
        element_bytes_(size_of(from.dtype)) {}

  Summary summary(T inverse_temperature) const {
    return summarise(values, count, inverse_temperature, next_, element_bytes_);
  }

  alignas(kCacheLine) T buffer[kTile<T>];
  const T* values;
  const Index count;

 private:
  const uintptr_t next_;
  const Index element_bytes_;
};

}  // namespace loglik::LOGLIK_ISA
