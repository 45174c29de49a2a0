// A block of points is centred and weighed into the cache, and multiplied from there.
#include "real-product.h"
#include "tiles.h"
#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Gram {
  PointSets points;
  VectorView weight;
  void* out;
};

namespace {

// Enough sums to keep the threads busy. It is fixed, so that no bit depends on their number.
constexpr Index kWantedSums = 64;
constexpr double kPartsBytes = 16 << 20;

template <class T>
class GramSums {
 public:
  GramSums(const Context& context, const Gram& plan)
      : plan_(plan),
        n_(plan.points.n),
        // An odd number of vectors spreads the rows over the cache.
        stride_((divide_up(n_, kLanes<T>) | 1) * kLanes<T>),
        block_rows_(max<Index>(divide_up(Index(context.tuning().block_order), 2),
                               min<Index>(256, Index(context.tuning().tile_bytes) / sizeof(T) / stride_))) {}

  Index size() const { return round_up(n_ * stride_, kCacheLine); }
  Index buffer_size() const { return round_up(2 * block_rows_ * stride_, kCacheLine); }

  // Sets the lower triangle of `sums`, for the rows from `begin` to `end`.
  void sum_rows(T* sums, T* buffer, Index set, Index begin, Index end) const {
    const Index n = n_, stride = stride_, whole = n / kLanes<T> * kLanes<T>;
    const T *x = plan_.points.x.of<T>(set), *mean = plan_.points.mean.of<T>(set);
    const T* weights = plan_.weight.of<T>(set);
    T *centred = buffer, *weighted = weights ? buffer + block_rows_ * stride : buffer;
    const Vec<T> last_mean = mean && whole < n ? load_first(mean + whole, n - whole) : Vec<T>{};
    for (bool accumulates = false; begin < end; accumulates = true) {
      Index count = 0;
      for (; begin < end && count < block_rows_; begin++) {
        const T weight = weights ? weights[begin] : 1;
        if (weight == 0) continue;
        const T* point = x + begin * n;
        const auto put = [&, row = count++ * stride](Index i, Vec<T> value) LOGLIK_LAMBDA {
          prefetch(uintptr_t(point + i) + block_rows_ * n * sizeof(T));
          store(centred + row + i, value);
          if (weights) store(weighted + row + i, value * weight);
        };
        for (Index i = 0; i < whole; i += kLanes<T>)
          put(i, mean ? load(point + i) - load(mean + i) : load(point + i));
        if (whole < n) put(whole, load_first(point + whole, n - whole) - last_mean);
      }
      for (Index top = 0; top < n; top += kTileRows) {
        const Index rows = min<Index>(kTileRows, n - top), columns = round_up(top + rows, kLanes<T>);
        TileRow<T>{weighted + top,      1,      stride, centred, stride, columns,    nullptr,
                   sums + top * stride, stride, rows,   columns, count,  accumulates}
            .multiply();
      }
    }
  }

  // Adds up the parts' rows from `top` to `bottom`, and writes them and their mirror images.
  void finish(T* sums, Index parts, Index set, Index top, Index bottom) const {
    T* out = static_cast<T*>(plan_.out) + set * n_ * n_;
    for (Index i = top; i < bottom; i++) {
      T* row = sums + i * stride_;
      for (Index part = 1; part < parts; part++)
        add_into(row, row + part * size(), round_up(i + 1, kLanes<T>));
      for (Index j = 0; j <= i; j++) out[i * n_ + j] = out[j * n_ + i] = row[j];
    }
  }

 private:
  const Gram& plan_;
  const Index n_, stride_, block_rows_;
};

template <class T>
void run_gram(Context& context, const Gram& plan) {
  const Index batch = plan.points.batch, rows = plan.points.rows, n = plan.points.n;
  const GramSums<T> gram(context, plan);
  const double each = rows * (2 + divide_up(n, kLanes<T>) * (1 + 0.12 * n)) + 1.0 * n * n;
  const double worthwhile = min(each / (2 * context.tuning().task_nanoseconds), rows / (4.0 * n));
  const double affordable = kPartsBytes / sizeof(T) / gram.size() / batch;
  const Index parts =
      Index(max(1.0, min<double>(divide_up(kWantedSums, batch), min(worthwhile, affordable))));
  const Schedule schedule = context.schedule(batch * parts, each * batch), cuts{rows, parts, 1};

  // A set in one part is finished by the worker that summed it.
  const Index slots = parts > 1 ? batch * parts : schedule.workers;
  T* sums = context.workspace<T>(double(slots) * gram.size() + double(schedule.workers) * gram.buffer_size());
  if (!sums) return;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    T* buffer = sums + slots * gram.size() + worker * gram.buffer_size();
    for (Index unit = begin; unit < end; unit++) {
      const Index set = unit / parts, part = unit % parts;
      T* slot = sums + (parts > 1 ? unit : worker) * gram.size();
      gram.sum_rows(slot, buffer, set, cuts.begin(part), cuts.begin(part + 1));
      if (parts == 1) gram.finish(slot, 1, set, 0, n);
    }
  });
  if (parts == 1) return;
  constexpr Index kRows = 16;
  const Index bands = divide_up(n, kRows);
  context.for_tiles(batch * bands, 1, (1 + 0.5 * parts) * batch * n * n, [&](Index unit, Index) {
    const Index set = unit / bands, top = unit % bands * kRows;
    gram.finish(sums + set * parts * gram.size(), parts, set, top, min(n, top + kRows));
  });
}

}  // namespace

// @kernels Gram: gram
void gram(Context& context, const Gram& plan) {
  with_compute_type(plan.points.dtype, [&](auto zero) { run_gram<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
