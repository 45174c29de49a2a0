// Operands that repeat along some of the input's axes.
#pragma once

#include "../common/axes.h"
#include "../common/convert.h"

namespace loglik::LOGLIK_ISA {

// Rows up to this long, as in a regression with a few outputs, cost too much to visit one by one.
constexpr Index kShortRun = 32;

// Gives the values of a number or a dense tensor for up to a tile of the input's elements.
template <class T>
class Broadcast {
 public:
  Broadcast(const NumberOrTensor& operand, const Axes& axes)
      : number_(operand.number), array_(operand.tensor), axes_(axes) {}

  const T* read(Index first, Index count) {
    if (!array_ || (axes_.count <= 1 && axes_.last_stride() == 0)) return uniform(count);
    if (axes_.count == 1) return LOGLIK_ISA::read(array_, first, count, buffer_);
    const bool is_repeated = axes_.last_stride() == 0;
    const Index run = axes_.last_size();
    if (axes_.count == 2 && run <= kShortRun) return is_repeated ? stretch(first, count) : cycle(first);
    // Many short runs are common, and their values usually lie close together: those are converted at once.
    Index lowest = PTRDIFF_MAX, highest = 0;
    const T* values = array_.as<T>();
    if (array_.dtype == kDtypeOf<T>) {
      lowest = 0;
    } else {
      axes_.for_runs(first, count, [&](Index, Index offset, Index length) LOGLIK_LAMBDA {
        lowest = min(lowest, offset), highest = max(highest, offset + (is_repeated ? 1 : length));
      });
      values = highest - lowest <= kTile<T> ? LOGLIK_ISA::read(array_, lowest, highest - lowest, converted_)
                                            : nullptr;
    }
    axes_.for_runs(first, count, [&](Index done, Index offset, Index length) LOGLIK_LAMBDA {
      T* to = buffer_ + done;
      if (is_repeated) {
        const Vec<T> value =
            splat(values ? values[offset - lowest] : *LOGLIK_ISA::read(array_, offset, 1, to));
        for (Index i = 0; i < length; i += kLanes<T>) store(to + i, value);
      } else if (values) {
        for (Index i = 0; i < length; i += kLanes<T>)
          store(to + i, load_up_to(values + (offset - lowest + i), length - i));
      } else {
        read_into(to, array_, offset, length);
      }
    });
    return buffer_;
  }

 private:
  // One value for all, which is laid out once.
  const T* uniform(Index count) {
    if (count > laid_out_)
      fill(buffer_, laid_out_ = count, array_ ? *LOGLIK_ISA::read(array_, 0, 1, converted_) : T(number_));
    return buffer_;
  }

  // One value for each short row.
  const T* stretch(Index first, Index count) {
    const Index run = axes_.last_size(), lead = first % run, rows = divide_up(lead + count, run);
    const T* values = LOGLIK_ISA::read(array_, first / run, rows, converted_);
    // The rows go in order, so that each overwrites what the one before spills.
    for (Index row = 0; row < rows; row++) {
      Index i = 0;
      do store(buffer_ + row * run + i, splat(values[row]));
      while ((i += kLanes<T>) < run);
    }
    return buffer_ + lead;
  }

  // One short row for all, which is laid out once.
  const T* cycle(Index first) {
    const Index run = axes_.last_size();
    if (laid_out_ == 0) {
      read_into(buffer_, array_, 0, run);
      laid_out_ = min(axes_.size(), kTile<T> + run);
      for (Index done = run; done < laid_out_; done *= 2)
        copy(buffer_ + done, buffer_, min(done, laid_out_ - done));
    }
    return buffer_ + first % run;
  }

  double number_;
  Typed array_;
  const Axes& axes_;
  Index laid_out_ = 0;
  alignas(kCacheLine) T buffer_[kTile<T> + 2 * kShortRun + kLanes<T>], converted_[kTile<T>];
};

}  // namespace loglik::LOGLIK_ISA
