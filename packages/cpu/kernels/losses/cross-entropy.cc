#include "../common/math.h"
#include "row-reduction.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct CrossEntropyPlan : ClassLossPlan {
  explicit CrossEntropyPlan(Context& context)
      : ClassLossPlan(context), probabilities(context.typed()), smoothing(context.number()) {}

  Array probabilities;
  double smoothing;
};

// A position costs Σ share · -ln softmax. A label's own share is handled apart, so that plain labels need no
// pass over the shares.
template <class T>
class Tile {
 public:
  Tile(const CrossEntropyPlan& plan, Index first, Index count, Tally& tally)
      : plan_(plan), scale_buffer_(plan.reduction) {
    scales_ = scale_buffer_.read(first, count);
    losses = plan.losses(first, loss_buffer_);
    if (!plan.labels.array) return;
    const Labels::Found found = plan.labels.decode(labels_, first, count, tally);
    const T* weights = static_cast<const T*>(plan.weight);
    const T own = T(1 - plan.smoothing);
    Labels::weigh<T>(kept_, labels_, count, found, nullptr);
    if (weights) Labels::weigh(label_shares_, labels_, count, found, weights);
    for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
      at.put(label_shares_, times(splat(own), at.get(weights ? label_shares_ : kept_)));
    });
  }

  template <bool kAlong>
  LOGLIK_NOINLINE void operator()(const Group<T, kAlong>& group) const {
    using V = typename Group<T, kAlong>::V;
    const bool has_labels = bool(plan_.labels.array), has_shares = !has_labels || plan_.smoothing != 0;
    const V zero = all<V>(0), kept = has_labels ? group.gather(kept_) : all<V>(1);
    if (!any(kept != zero)) return skip(group);

    const T* weights = static_cast<const T*>(plan_.weight);
    const T own = T(1 - plan_.smoothing);
    const V spread = kept * T(plan_.smoothing / plan_.classes);
    const auto share = [&](auto cell) LOGLIK_LAMBDA {
      using Cells = decltype(cell.first());
      const Cells probability =
          has_labels ? Cells(spread) : fma(cell.second(), all<Cells>(own), Cells(spread));
      return weights ? where(probability != T(0), times(cell.of_class(weights), probability)) : probability;
    };

    const V picked = has_labels ? group.pick(labels_) : zero, peak = group.peak();
    const V label_share = has_labels ? group.gather(label_shares_) : zero;
    V mass = label_share, loss = times(label_share, peak - picked);
    if (has_shares) {
      mass = mass + group.sum(share);
      if (plan_.loss)
        loss = loss +
               group.sum([&](auto cell) LOGLIK_LAMBDA { return times(share(cell), peak - cell.first()); });
    }

    // The output holds the exponentials until their sum is known.
    const bool is_saved = plan_.grad && group.is_resident();
    const Lookahead ahead = group.ahead;
    const V total = group.sum([&](auto cell) LOGLIK_LAMBDA {
      cell.look_ahead(ahead);
      const auto e = exp_nonpositive(cell.first() - peak);
      if (is_saved) cell.put(e);
      return e;
    });

    const auto has_mass = mass != zero;
    if (plan_.loss) group.scatter(losses, fma(mass, log(select(has_mass, total, all<V>(1))), loss));
    if (!plan_.grad) return;

    const V scale = group.gather(scales_), factor = mass * scale / total;
    group.write([&](const Slab<T>& slab) LOGLIK_LAMBDA {
      if (!is_saved)
        group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return exp_nonpositive(cell.first() - peak); });
      const auto softmax = [&](auto cell) LOGLIK_LAMBDA { return where(has_mass, cell.out() * factor); };
      if (has_shares) {
        group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return softmax(cell) - times(share(cell), scale); });
      } else if (any(~has_mass)) {
        group.put(slab, softmax);
      } else {
        group.put(slab, [&](auto cell) LOGLIK_LAMBDA { return cell.out() * factor; });
      }
      if (has_labels) group.subtract_at(slab, labels_, times(label_share, scale));
    });
  }

  T* losses;

 private:
  template <bool kAlong>
  void skip(const Group<T, kAlong>& group) const {
    group.scatter(losses, splat(T(0)));
    if (!plan_.grad) return;
    group.write([&](const Slab<T>& slab)
                    LOGLIK_LAMBDA { group.put(slab, [](auto) LOGLIK_LAMBDA { return splat(T(0)); }); });
  }

  const CrossEntropyPlan& plan_;
  const T* scales_;
  Scales<T> scale_buffer_;
  alignas(kCacheLine) Index labels_[kLabelTile];
  T kept_[kLabelTile], label_shares_[kLabelTile], loss_buffer_[kLabelTile];
};

template <class T>
void run_cross_entropy(Context& context, CrossEntropyPlan& plan) {
  const auto survey = [&] {
    if (plan.labels.array) return plan.survey<T>(context);
    plan.set_total_weight<T>(plan.positions);
    return true;
  };
  if (plan.size() == 0) {
    if (!survey()) return;
    if (plan.loss && plan.reduction.is_none()) fill(static_cast<T*>(plan.loss), plan.positions, T(0));
    return plan.finish<T>(0, 0);
  }

  const RowTiling tiling(context, plan, {plan.input, plan.probabilities, plan.grad}, kDtypeOf<T>);
  T* workspace = row_workspace<T>(context, tiling);
  if (!workspace || !survey()) return;
  const Totals totals = for_row_tiles(context, tiling, workspace,
                                      [&](const RowStage<T>& stage, Index first, Index count, Tally& tally) {
                                        const Tile<T> tile(plan, first, count, tally);
                                        for_groups(stage, first, count, tile);
                                        plan.add_losses(tally, tile.losses, count);
                                      });
  plan.finish<T>(totals.loss, plan.size());
}

}  // namespace

void cross_entropy(Context& context) {
  CrossEntropyPlan plan(context);
  with_compute_type(plan.dtype, [&](auto zero) { run_cross_entropy<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
