// What every loss shares: the reduction, and the scale of its gradients.
#pragma once

#include "../common/convert.h"
#include "../common/loop.h"
#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {

// A number, unless `array` is there.
struct NumberOrArray {
  explicit NumberOrArray(Context& context) : number(context.number()), array(context.typed()) {}

  double first() const { return array ? read_number(array, 0) : number; }

  double number;
  Array array;
};

class Reduction {
 public:
  explicit Reduction(Context& context)
      : kind_(context.choice<Kind>()),
        has_normalizer_(context.flag()),
        normalizer_(context),
        empty_mean_(context.number()),
        grad_output_(context) {}

  bool is_none() const { return kind_ == Kind::kNone; }

  // Call it before `is_void`, `scales` or `write`, with what a mean divides by when there is no normalizer.
  void set_total_weight(double total_weight) {
    if (kind_ == Kind::kMean) divisor_ = has_normalizer_ ? normalizer_.first() : total_weight;
  }

  // Every gradient is then 0, whatever the input holds.
  bool is_void() const { return divisor_ == 0; }

  bool has_uniform_scale() const { return !is_none() || !grad_output_.array; }
  double uniform_scale() const { return is_void() ? 0 : grad_output_.first() / divisor_; }
  Array scales() const { return grad_output_.array; }

  // Does nothing for `'none'`, or with no loss to write.
  template <class T>
  void write(T* loss, double sum) const {
    if (loss && !is_none()) *loss = T(is_void() ? empty_mean_ : sum / divisor_);
  }

 private:
  enum class Kind { kNone, kSum, kMean };

  Kind kind_;
  bool has_normalizer_;
  NumberOrArray normalizer_;
  double empty_mean_;
  NumberOrArray grad_output_;
  double divisor_ = 1;
};

// The gradient scales of up to a tile of terms. A uniform scale is written out once.
template <class T>
class Scales {
 public:
  explicit Scales(const Reduction& reduction) : reduction_(reduction) {}

  const T* read(Index first, Index count) {
    if (!reduction_.has_uniform_scale()) return LOGLIK_ISA::read(reduction_.scales(), first, count, buffer_);
    if (count > filled_) fill(buffer_, filled_ = count, T(reduction_.uniform_scale()));
    return buffer_;
  }

 private:
  const Reduction& reduction_;
  Index filled_ = 0;
  alignas(kCacheLine) T buffer_[kTile<T>];
};

struct LossPlan {
  explicit LossPlan(Context& context)
      : dtype(context.choice<Dtype>()),
        reduction(context),
        loss(context.pointer()),
        grad(context.array(dtype)) {}

  // Where the losses from `first` on go: the output if they are not reduced, else `buffer`.
  template <class T>
  T* losses(Index first, T* buffer) const {
    return loss && reduction.is_none() ? static_cast<T*>(loss) + first : buffer;
  }

  template <class T>
  void add_losses(Tally& tally, const T* losses, Index count) const {
    if (loss && !reduction.is_none()) tally.loss.add(sum_of(losses, count));
  }

  template <class T>
  void finish(double sum, Index size) const {
    reduction.write(static_cast<T*>(loss), sum);
    clear_if_void(grad, size);
  }

  void clear_if_void(Array gradient, Index size) const {
    if (gradient && reduction.is_void()) __builtin_memset(gradient.data, 0, size * size_of(gradient.dtype));
  }

  Dtype dtype;
  Reduction reduction;
  void* loss;
  Array grad;
};

}  // namespace loglik::LOGLIK_ISA
