// Cross-entropy with a temperature, a z-loss or a focal factor. The stage has applied any cap.
#include "class-targets.h"

namespace loglik::LOGLIK_ISA {
namespace {

// What the focal factor multiplies a label's cost and its gradient by.
template <class V, class T = LaneOf<V>>
LOGLIK_NOINLINE Pair<V> focal_factors(V probability, V shortfall, V cost, T gamma) {
  const V factor = exp(log(shortfall) * gamma);
  return {factor, times(factor, T(1) + times(probability, cost) / shortfall * gamma)};
}

template <class T>
class AdjustedTile : public ClassTargets<T> {
 public:
  AdjustedTile(const CrossEntropy& plan, Index first, Index count, Tally& tally)
      : ClassTargets<T>(plan, first, count, tally), adjustments_(plan.adjustments) {}

  template <bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    using V = typename Group<T, kAlong>::V;
    const ClassLoss& plan = this->plan_;
    const double smoothing = this->smoothing_;
    const bool has_labels = bool(plan.labels.array), has_shares = !has_labels || smoothing != 0;
    const V zero = all<V>(0), is_counted = has_labels ? group.gather(this->is_counted_) : all<V>(1);
    if (!any(is_counted != zero)) return this->skip(group);

    const T inverse_temperature = T(1 / adjustments_.temperature);
    const V peak = group.peak().value, spread = is_counted * T(smoothing / plan.layout.classes);
    const auto shifted = [&](auto cell) LOGLIK_LAMBDA { return (cell.first() - peak) * inverse_temperature; };
    const auto share = this->shares_with(spread);
    V label_share = zero, label_shifted = zero;
    if (has_labels) {
      label_share =
          times(all<V>(T(1 - smoothing)), plan.weight ? group.gather(this->label_weights_) : is_counted);
      label_shifted = (group.pick(this->labels_) - peak) * inverse_temperature;
    }
    V share_sums[3] = {zero, zero, zero};
    if (has_shares) {
      group.sums(share_sums, [&](auto cell, auto add) LOGLIK_LAMBDA {
        const auto mine = share(cell), d = shifted(cell);
        add(0, mine), add(1, where(d != T(0), mine)), add(2, times(mine, d));
      });
    }
    const auto [shares, shares_below, shared_shifts] = share_sums;

    // The output holds the exponentials until their sum is known.
    const bool is_saved = plan.loss.grad && group.is_resident();
    V exponential_sums[2];
    group.sums(exponential_sums, [&, ahead = group.ahead](auto cell, auto add) LOGLIK_LAMBDA {
      cell.look_ahead(ahead);
      const auto d = shifted(cell), e = exp_nonpositive(d);
      if (is_saved) cell.put(e);
      add(0, where(d != T(0), e)), add(1, where(d == T(0), e));
    });
    const V others = exponential_sums[0] + (exponential_sums[1] - T(1)), total = others + T(1);
    const V log_total = log1p_nonnegative(others), log_sum = peak * inverse_temperature + log_total;

    const V z_weight = is_counted * T(adjustments_.z_loss);
    V label_cost = log_total - label_shifted, label_mass = label_share;
    if (adjustments_.gamma != 0) {
      const V e = exp_nonpositive(label_shifted), rest = select(label_shifted == zero, others, total - e);
      const Pair<V> focal = focal_factors(e / total, rest / total, label_cost, T(adjustments_.gamma));
      label_cost = focal.a * label_cost, label_mass = times(label_share, focal.b);
    }
    if (plan.loss.out) {
      const V shared_cost = times(shares, log_total) - shared_shifts;
      group.scatter(this->losses,
                    times(label_share, label_cost) + shared_cost + times(z_weight, log_sum * log_sum));
    }
    if (!plan.loss.grad) return;

    const V scale = group.gather(this->scales_) * inverse_temperature, per_exponential = scale / total;
    const V mass = label_mass + shares, z_mass = times(z_weight, log_sum + log_sum);
    const V factor = times(mass + z_mass, per_exponential);
    // A near-certain class's gradient is made from the mass of the other classes, and their exponentials.
    const auto is_certain = (mass != zero) & (total < T(kCertainTotal));
    const V marker = select(is_certain, all<V>(1), all<V>(-1));
    const V other_mass = shares_below + where(label_shifted != zero, label_mass);
    const V certain_grad = fnma(mass, others, z_mass) * per_exponential + times(other_mass, scale);
    const typename Group<T, kAlong>::LaneValues label_terms(
        where(~(is_certain & (label_shifted == zero)), times(label_mass, scale)));

    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      if (!is_saved) put_exponentials<kAlong>(slab, peak, inverse_temperature);
      group.put(slab, [&](auto cell) LOGLIK_LAMBDA {
        using Cells = decltype(cell.out());
        Cells grad = times(Cells(factor), cell.out());
        if (has_shares) grad = grad - times(share(cell), Cells(scale));
        return select(cell.out() == marker, Cells(certain_grad), grad);
      });
      if (has_labels)
        group.at_classes(slab, this->labels_, [&](T& out, Index i) LOGLIK_LAMBDA { out -= label_terms[i]; });
    });
  }

 private:
  template <bool kAlong, class V>
  static LOGLIK_NOINLINE void put_exponentials(const Slab<T> slab, V peak, T inverse_temperature) {
    Group<T, kAlong>::put(slab, [&](auto cell) LOGLIK_LAMBDA {
      return exp_nonpositive((cell.first() - peak) * inverse_temperature);
    });
  }

  const Adjustments& adjustments_;
};

}  // namespace

template <class T>
void run_adjusted_tile(const CrossEntropy& plan, const RowStage<T>& stage, Index first, Index count,
                       Tally& tally) {
  const AdjustedTile<T> tile(plan, first, count, tally);
  for_groups(stage, first, count, tile);
  plan.classes.loss.collect(tally, first, tile.losses, count);
}

template void run_adjusted_tile(const CrossEntropy&, const RowStage<float>&, Index, Index, Tally&);
template void run_adjusted_tile(const CrossEntropy&, const RowStage<double>&, Index, Index, Tally&);

}  // namespace loglik::LOGLIK_ISA
