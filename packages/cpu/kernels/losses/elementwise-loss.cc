#include "elementwise-loss.h"

#include "broadcast.h"

namespace loglik::LOGLIK_ISA {
namespace {

// Gives a coefficient's values for up to a tile of the input's elements.
template <class T>
class Coefficients {
 public:
  Coefficients(const Coefficient& coefficient, Index size) : broadcast_(coefficient.value, axes_) {
    axes_.add(divide_up(size / coefficient.repeat, coefficient.length), 0);
    axes_.add(coefficient.length, 1);
    axes_.add(coefficient.repeat, 0);
  }

  const T* read(Index first, Index count) { return broadcast_.read(first, count); }

 private:
  Axes axes_;
  Broadcast<T> broadcast_;
};

template <class T>
void apply_weights(const ElementwiseTile<T> tile, const T* weights) {
  for_vectors<T>(tile.count, [&](auto at) LOGLIK_LAMBDA {
    at.put(tile.losses, times(at.get(weights), at.get(tile.losses)));
    at.put(tile.grads, times(at.get(weights), at.get(tile.grads)));
  });
}

}  // namespace

template <class T>
void run_elementwise_loss(Context& context, const ElementwiseLoss& plan, const Coefficient* parameter,
                          const CompiledFormula<T>& formula) {
  const Loss& loss = plan.loss;
  // A double has half the lanes, and polynomials twice as long.
  const double each = formula.nanoseconds * (sizeof(T) == 8 ? 4 : 1);
  const Schedule schedule = context.schedule(divide_up(plan.size, kTile<T>), each * plan.size);
  const Totals totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    alignas(kCacheLine) T input_buffer[kTile<T>], target_buffer[kTile<T>], loss_buffer[kTile<T>];
    Coefficients<T> weights(plan.weight, plan.size),
        parameters(parameter ? *parameter : plan.weight, plan.size);
    Scales<T> scales(loss.reduction);
    for (Index index = begin; index < end; index++) {
      const Index first = index * kTile<T>, count = min(kTile<T>, plan.size - first);
      const T* inputs = read(loss.input, first, count, input_buffer);
      const ElementwiseTile<T> tile{inputs,
                                    read(plan.target, first, count, target_buffer),
                                    parameter ? parameters.read(first, count) : inputs,
                                    scales.read(first, count),
                                    loss.losses(first, loss_buffer),
                                    destination(loss.grad, first, input_buffer),
                                    count};
      const bool are_targets_in_range = formula.make_terms(tile);
      const T* weight = plan.weight.is_one() ? nullptr : weights.read(first, count);
      if (weight) apply_weights(tile, weight);
      for (Index i = 0; !are_targets_in_range && i < count; i++) {
        const bool is_bad =
            tile.targets[i] < formula.lowest_target || tile.targets[i] > formula.highest_target;
        if (is_bad && (!weight || weight[i] != 0)) tally.fault(first + i);
      }
      loss.collect(tally, first, tile.losses, count);
      commit(loss.grad, first, tile.grads, count);
    }
  });
  if (totals.fault != kNoFault) return context.fault(totals.fault, read_number(plan.target, totals.fault));
  loss.finish(totals.loss, plan.size);
}

template void run_elementwise_loss(Context&, const ElementwiseLoss&, const Coefficient*,
                                   const CompiledFormula<float>&);
template void run_elementwise_loss(Context&, const ElementwiseLoss&, const Coefficient*,
                                   const CompiledFormula<double>&);

}  // namespace loglik::LOGLIK_ISA
