// What every loss shares: the reduction, and the scale of its gradients.
#pragma once

#include "../common/convert.h"
#include "../common/loop.h"
#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Reduction {
  bool is_none;
  // The divisor is then what the kernel gives to `set_count`.
  bool divides_by_count;
  NumberOrTensor divisor;
  double empty_mean;
  NumberOrTensor grad_output;

  void set_count(double count) {
    if (divides_by_count) divisor.number = count;
  }

  // Every gradient is then 0, whatever the input holds.
  bool has_zero_divisor() const { return divisor.first() == 0; }

  bool has_uniform_scale() const { return !is_none || !grad_output.tensor; }
  double uniform_scale() const { return has_zero_divisor() ? 0 : grad_output.first() / divisor.first(); }
  double reduce(double sum) const { return has_zero_divisor() ? empty_mean : sum / divisor.first(); }
};

// The gradient scales of up to a tile of terms. A uniform scale is written out once.
template <class T>
class Scales {
 public:
  explicit Scales(const Reduction& reduction) : reduction_(reduction) {}

  const T* read(Index first, Index count) {
    if (!reduction_.has_uniform_scale())
      return LOGLIK_ISA::read(reduction_.grad_output.tensor, first, count, buffer_);
    if (count > filled_) fill(buffer_, filled_ = count, T(reduction_.uniform_scale()));
    return buffer_;
  }

 private:
  const Reduction& reduction_;
  Index filled_ = 0;
  alignas(kCacheLine) T buffer_[kTile<T>];
};

// A backward has no `out`, and a forward no `grad`.
// @arguments
struct Loss {
  Reduction reduction;
  Typed input, out, grad;

  // Where to put the losses from `first` on, which `collect` is then given.
  template <class T>
  T* losses(Index first, T* buffer) const {
    return reduction.is_none ? destination(out, first, buffer) : buffer;
  }

  template <class T>
  void collect(Tally& tally, Index first, const T* losses, Index count) const {
    if (reduction.is_none) return commit(out, first, losses, count);
    if (out) tally.loss.add(sum_of(losses, count));
  }

  // `size` is the input's.
  void finish(double sum, Index size) const {
    if (out && !reduction.is_none) write_number(out, reduction.reduce(sum));
    clear_if_zero_divisor(grad, size);
  }

  void clear_if_zero_divisor(Typed gradient, Index size) const {
    if (gradient && reduction.has_zero_divisor())
      __builtin_memset(gradient.memory, 0, size * size_of(gradient.dtype));
  }
};

}  // namespace loglik::LOGLIK_ISA
