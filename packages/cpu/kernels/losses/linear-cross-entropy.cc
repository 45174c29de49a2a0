// A chunk of rows goes through three products, with crossEntropy's kernel after the first. With a small
// projection, each worker takes its own chunks, which stay in its cache. Otherwise all share each large
// chunk.
#include "../common/single-worker.h"
#include "../matrices/real-product.h"
#include "cross-entropy.h"
#include "row-tiles.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct LinearCrossEntropy {
  // Its `input` and `grad` are the features and their gradient.
  ClassLoss classes;
  double smoothing;
  Adjustments adjustments;
  Index features;
  Typed projection, bias, grad_projection, grad_bias;
  double chunk_bytes;
};

namespace {

// The rows are cut into at most so many parts, whose gradients are summed apart. It is fixed, so that no bit
// depends on the threads.
constexpr Index kMostParts = 64;
constexpr double kWorkersBytes = 32 << 20;
// With fewer rows in a chunk, the products would wait for the projection to come from memory.
constexpr Index kEfficientRows = 256;

// A short bias is repeated, so that adding it fills the vectors.
constexpr Index bias_rows(Index classes) { return classes < 256 ? 16 : 1; }

// Lays out a workspace, with each piece on a cache line.
class Pieces {
 public:
  size_t take(double bytes) {
    const double start = bytes_;
    bytes_ += __builtin_ceil(bytes / kCacheLine) * kCacheLine;
    return size_t(saturate(start / kCacheLine)) * kCacheLine;
  }
  double bytes() const { return bytes_; }

 private:
  double bytes_ = 0;
};

// Where the gradients of the projection and the bias are summed.
template <class T>
struct Sums {
  Typed projection;
  T* bias;
};

// The work on a chunk of rows, and the layout of its workspace.
template <class T>
class Chunks {
 public:
  Chunks(const Context& context, const LinearCrossEntropy& plan, Index chunk_rows, Dtype sums_dtype)
      : plan_(plan),
        loss_(plan.classes.loss),
        classes_(plan.classes.layout.classes),
        features_(plan.features),
        chunk_rows_(chunk_rows),
        scored_rows_(min(chunk_rows, max<Index>(1, (1 << 15) / classes_))),
        scorers_(context.workers_for(double(chunk_rows) * classes_, kMostParts)) {
    const Typed like_logits = typed<T>(nullptr);
    const ClassLayout scored{scored_rows_, classes_, 1};
    const RowTiling tiling(context, scored, {like_logits, {}, like_logits}, kDtypeOf<T>,
                           plan.adjustments.softcap);
    scorer_bytes_ = tiling.buffers * tiling.buffer_size * sizeof(T);
    if (scorer_bytes_ > 0) scorers_ = int(max(1.0, min<double>(scorers_, kWorkersBytes / scorer_bytes_)));

    // The last chunk is shorter, so its products may be made another way.
    size_t shared_bytes = scorers_ * scorer_bytes_;
    for (Index rows = chunk_rows, pass = 0; pass < 2 && rows > 0; pass++) {
      const Typed input{nullptr, loss_.input.dtype};
      const RealProduct products[] = {logits_product(rows, input, nullptr),
                                      projection_product(rows, input, nullptr, {nullptr, sums_dtype}),
                                      input_product(rows, input, nullptr),
                                      bias_product(rows, nullptr, nullptr, nullptr)};
      for (const RealProduct& product : products) {
        if (product.columns > 0)
          shared_bytes = max(shared_bytes, Multiplier<T>(context, product).workspace_bytes());
      }
      rows = plan.classes.layout.positions % chunk_rows;
    }
    pieces_.take(double(chunk_rows) * classes_ * sizeof(T));
    losses_ = pieces_.take(chunk_rows * sizeof(T));
    counts_ = pieces_.take(chunk_rows * sizeof(T));
    counted_rows_ =
        pieces_.take(plan.grad_projection ? double(chunk_rows) * features_ * size_of(loss_.input.dtype) : 0);
    shared_ = pieces_.take(shared_bytes);
  }

  double workspace_bytes() const { return pieces_.bytes(); }

  // Sets the sums for the rows from `begin` to `end`.
  void run(const Context& context, char* workspace, const T* bias, const Sums<T>& sums, Index begin,
           Index end, Tally& tally) const {
    T *logits = reinterpret_cast<T*>(workspace), *losses = reinterpret_cast<T*>(workspace + losses_);
    T* counts = reinterpret_cast<T*>(workspace + counts_);
    const auto multiply = [&](RealProduct product, bool accumulates) {
      product.accumulates = accumulates;
      if (product.columns > 0) Multiplier<T>(context, product).run(context, workspace + shared_);
    };
    for (Index first = begin, rows; first < end; first += rows) {
      rows = min(chunk_rows_, end - first);
      const Typed input = rows_from(loss_.input, first);
      multiply(logits_product(rows, input, logits), false);
      context.for_tasks(divide_up(rows, scored_rows_), scorers_, [&](Index task, int worker) {
        const Index top = task * scored_rows_;
        SingleWorker single(context, workspace + shared_ + worker * scorer_bytes_, scorer_bytes_);
        score(single.context, first + top, min(scored_rows_, rows - top), bias, logits + top * classes_,
              losses + top);
      });
      if (loss_.out && loss_.reduction.is_none) copy(loss_.out.as<T>() + first, losses, rows);
      if (loss_.out && !loss_.reduction.is_none) tally.loss.add(sum_of(losses, rows));
      if (!has_gradients()) continue;

      const bool skips = find_skipped(counts, first, rows, logits);
      if (sums.bias) multiply(bias_product(rows, counts, logits, sums.bias), first > begin);
      if (sums.projection) {
        const Typed counted = skips ? Typed{workspace + counted_rows_, input.dtype} : input;
        if (skips) __builtin_memcpy(counted.memory, input.memory, rows * features_ * size_of(input.dtype));
        if (skips) clear_skipped(counted, counts, rows);
        multiply(projection_product(rows, counted, logits, sums.projection), first > begin);
      }
      // Last, since it may replace the input.
      if (!loss_.grad) continue;
      multiply(input_product(rows, rows_from(loss_.grad, first), logits), false);
      if (skips) clear_skipped(rows_from(loss_.grad, first), counts, rows);
    }
  }

 private:
  bool has_gradients() const { return loss_.grad || plan_.grad_projection || plan_.grad_bias; }
  Typed rows_from(Typed all, Index first) const { return {all.at(first * features_), all.dtype}; }
  Strided of_features(Typed data) const { return Strided::dense(data, features_); }
  Strided of_classes(const T* data) const { return Strided::dense(typed(data), classes_); }

  RealProduct logits_product(Index rows, Typed input, T* logits) const {
    return {1,
            rows,
            classes_,
            features_,
            of_features(input),
            of_features(plan_.projection).transposed(),
            of_classes(logits)};
  }
  RealProduct projection_product(Index rows, Typed input, const T* grad_logits, Typed out) const {
    return {1,
            classes_,
            features_,
            rows,
            of_classes(grad_logits).transposed(),
            of_features(input),
            of_features(out)};
  }
  RealProduct input_product(Index rows, Typed out, const T* grad_logits) const {
    return {1,
            rows,
            features_,
            classes_,
            of_classes(grad_logits),
            of_features(plan_.projection),
            of_features(out)};
  }
  RealProduct bias_product(Index rows, const T* counts, const T* grad_logits, T* out) const {
    return {
        1, 1, classes_, rows, Strided::dense(typed(counts), rows), of_classes(grad_logits), of_classes(out)};
  }

  // Gives each row's loss, and replaces the logits with their gradient.
  void score(Context& context, Index first, Index rows, const T* bias, T* logits, T* losses) const {
    for (Index row = 0; bias && row < rows; row += bias_rows(classes_))
      add_into(logits + row * classes_, bias, min(bias_rows(classes_), rows - row) * classes_);
    CrossEntropy block{plan_.classes, {}, plan_.smoothing, plan_.adjustments};
    auto& [loss, layout, labels, weight, total_weight] = block.classes;
    NumberOrTensor scale{loss_.reduction.grad_output};
    if (loss_.reduction.has_uniform_scale()) scale = {loss_.reduction.uniform_scale(), {}};
    if (scale.tensor) scale.tensor.memory = scale.tensor.at(first);
    loss = {{true, false, {1, {}}, 0, scale},
            typed(logits),
            typed(loss_.out ? losses : nullptr),
            typed(has_gradients() ? logits : nullptr)};
    layout.positions = rows, labels.array.memory = labels.array.at(first), total_weight = nullptr;
    cross_entropy(context, block);
  }

  // Sets each row's count to 1, or to 0 if its label has no weight and it has no gradient. Says if any is 0.
  bool find_skipped(T* counts, Index first, Index rows, const T* grad_logits) const {
    const T* weights = static_cast<const T*>(plan_.classes.weight);
    bool skips = false;
    for (Index done = 0, count; done < rows; done += count) {
      count = min(kLabelTile, rows - done);
      alignas(kCacheLine) Index labels[kLabelTile];
      Tally unused;
      const LabelCounts found = plan_.classes.labels.decode(labels, first + done, count, unused);
      fill(counts + done, count, T(1));
      for (Index i = 0; (found.ignored || weights) && i < count; i++) {
        if (labels[i] >= 0 && (!weights || weights[labels[i]] != 0)) continue;
        const T* row = grad_logits + (done + i) * classes_;
        Index zeros = labels[i] < 0 ? classes_ : 0;
        while (zeros < classes_ && row[zeros] == 0) zeros++;
        if (zeros == classes_) counts[done + i] = 0, skips = true;
      }
    }
    return skips;
  }

  // 0 times NaN would be NaN.
  void clear_skipped(Typed data, const T* counts, Index rows) const {
    for (Index row = 0; row < rows; row++) {
      if (counts[row] == 0) __builtin_memset(data.at(row * features_), 0, features_ * size_of(data.dtype));
    }
  }

  const LinearCrossEntropy& plan_;
  const Loss& loss_;
  const Index classes_, features_, chunk_rows_, scored_rows_;
  int scorers_;
  Pieces pieces_;
  // The logits come first. Products and scorers take turns with the shared piece.
  size_t scorer_bytes_, losses_, counts_, counted_rows_, shared_;
};

struct Split {
  Index chunk_rows, parts;
  double nanoseconds;
};

template <class T>
Split split_rows(const Context& context, const LinearCrossEntropy& plan) {
  const Index rows = plan.classes.layout.positions, classes = plan.classes.layout.classes;
  const double row_bytes = (double(classes) + plan.features + 2) * sizeof(T);
  const double sums_bytes = (plan.features + 1.0) * classes * sizeof(T);
  const double nanoseconds =
      rows * (0.6 * (plan.features + 1.0) * classes / kLanes<T> + classes + 0.5 * plan.features + 5);

  const double cached_rows = min(context.tuning().block_order * 4096, plan.chunk_bytes) / row_bytes;
  const Index worker_rows = Index(max(1.0, min<double>(cached_rows, kEfficientRows)));
  const Index chunk_rows = worker_rows >= 32 ? worker_rows / 32 * 32 : worker_rows;
  const double affordable = max(plan.chunk_bytes, 4096.0) / sums_bytes;
  const Index parts = Index(min(min<double>(kMostParts, rows / chunk_rows),
                                min(affordable, nanoseconds / context.tuning().task_nanoseconds)));
  // Too few parts would leave threads idle, unless the products are too small to share anyway.
  if (parts >= kMostParts / 2 || (parts > 1 && sums_bytes <= 32 << 10))
    return {chunk_rows, parts, nanoseconds};

  // Up to `features` rows of logits take no more than a copy of the projection, unless 16-bit data needs that
  // copy.
  const bool has_spare_copy = plan.projection.dtype == kDtypeOf<T> || !plan.grad_projection;
  const double efficient = has_spare_copy && plan.chunk_bytes >= 1 << 20
                               ? min(kEfficientRows, min(classes, plan.features) / 2)
                               : 1;
  const Index most = Index(min<double>(rows, max(max(1.0, efficient), plan.chunk_bytes / row_bytes)));
  return {divide_up(rows, divide_up(rows, most)), 1, nanoseconds};
}

// Adds up the parts, which lie `stride` apart, and rounds their sum into `out`.
template <class T>
void deliver_sums(const Context& context, Typed out, T* sums, Index size, Index parts, Index stride) {
  context.for_tiles(size, kTile<T>, 0.3 * size * parts, [&](Index first, Index count) {
    for (Index part = 1; part < parts; part++) add_into(sums + first, sums + part * stride + first, count);
    write_from(out, first, sums + first, count);
  });
}

void clear(Typed gradient, Index size) {
  if (gradient) __builtin_memset(gradient.memory, 0, size * size_of(gradient.dtype));
}

template <class T>
void run_linear_cross_entropy(Context& context, LinearCrossEntropy& plan) {
  const Loss& loss = plan.classes.loss;
  const Index rows = plan.classes.layout.positions, classes = plan.classes.layout.classes;
  const Index size = classes * plan.features;
  const auto clear_gradients = [&] {
    clear(loss.grad, rows * plan.features), clear(plan.grad_projection, size), clear(plan.grad_bias, classes);
  };
  if (rows == 0 || classes == 0) {
    if (!plan.classes.survey<T>(context)) return;
    if (loss.out && loss.reduction.is_none) fill(loss.out.as<T>(), rows, T(0));
    return loss.finish(0, 0), clear_gradients();
  }

  const Split split = split_rows<T>(context, plan);
  const Index parts = split.parts, chunk_count = divide_up(rows, split.chunk_rows);
  const bool sums_apart =
      plan.grad_projection && (parts > 1 || (chunk_count > 1 && plan.projection.dtype != kDtypeOf<T>));
  const SingleWorker single(context);
  const Context& chunk_context = parts > 1 ? single.context : context;
  const Chunks<T> chunks(chunk_context, plan, split.chunk_rows,
                         sums_apart ? kDtypeOf<T> : plan.projection.dtype);
  const Index affordable = Index(max(1.0, kWorkersBytes / chunks.workspace_bytes()));
  const Schedule schedule{chunk_count, parts, context.workers_for(split.nanoseconds, min(parts, affordable))};

  Pieces part, whole;
  part.take(sums_apart ? double(size) * sizeof(T) : 0);
  const size_t bias_sums = part.take(plan.grad_bias ? double(classes) * sizeof(T) : 0);
  whole.take(parts * part.bytes());
  const size_t bias_piece = whole.take(plan.bias ? double(bias_rows(classes)) * classes * sizeof(T) : 0);
  const size_t workers_piece = whole.take(schedule.workers * chunks.workspace_bytes());
  char* workspace = context.workspace<char>(whole.bytes());
  if (!workspace || !plan.classes.survey<T>(context)) return;

  T* bias = plan.bias ? reinterpret_cast<T*>(workspace + bias_piece) : nullptr;
  for (Index row = 0; bias && row < bias_rows(classes); row++)
    read_into(bias + row * classes, plan.bias, 0, classes);
  const size_t part_bytes = size_t(part.bytes());
  double losses[kMostParts];
  context.for_tasks(parts, schedule.workers, [&](Index task, int worker) {
    char* part_sums = workspace + task * part_bytes;
    const Sums<T> sums{sums_apart ? Typed{part_sums, kDtypeOf<T>} : plan.grad_projection,
                       plan.grad_bias ? reinterpret_cast<T*>(part_sums + bias_sums) : nullptr};
    const Index end = task + 1 == parts ? rows : schedule.begin(task + 1) * split.chunk_rows;
    Tally tally;
    chunks.run(chunk_context, workspace + workers_piece + worker * size_t(chunks.workspace_bytes()), bias,
               sums, schedule.begin(task) * split.chunk_rows, end, tally);
    losses[task] = tally.loss.value();
  });
  loss.finish(sum_of(losses, parts), 0);
  if (loss.reduction.has_zero_divisor()) return clear_gradients();
  const Index stride = part_bytes / sizeof(T);
  if (sums_apart)
    deliver_sums(context, plan.grad_projection, reinterpret_cast<T*>(workspace), size, parts, stride);
  if (plan.grad_bias)
    deliver_sums(context, plan.grad_bias, reinterpret_cast<T*>(workspace + bias_sums), classes, parts,
                 stride);
}

}  // namespace

// @kernels LinearCrossEntropy: linear_cross_entropy
void linear_cross_entropy(Context& context, LinearCrossEntropy& plan) {
  with_compute_type(plan.projection.dtype,
                    [&](auto zero) { run_linear_cross_entropy<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
