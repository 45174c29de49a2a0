// The covariance is made in the panels where it is factored, and its inverse is used up a block at a time. So
// a process takes two triangles, and no matrix is packed or unpacked.
#include "../common/math.h"
#include "../losses/loss.h"
#include "blocked.h"
#include "kernel-tree.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct GaussianProcessLoss {
  // Its input is the values, and its output their gradient, with no columns if that is not wanted.
  MatrixBatch matrices;
  Reduction reduction;
  KernelTree kernel;
  Index features;
  const void *points, *noise;
  bool is_noise_per_point;
  double jitter, constant;
  void *loss, *grad_kernel, *grad_noise;
  // Scratch for each process: its loss and then, if they are wanted, its `gradient_terms`.
  double* terms;

  // One for each of the kernel's parameters, by its logarithm, and one for the noise.
  Index gradient_terms() const { return grad_kernel ? kernel.parameters + 1 : 0; }
};

namespace {

// How a process's workspace is divided, in bytes.
template <class F, class T = typename F::Real, class P = Panels<F>>
struct Layout {
  Layout(const Context& context, const GaussianProcessLoss& plan) {
    const Index n = plan.matrices.n, count = P::count_for(n);
    const bool has_gradients = plan.grad_kernel;
    // Each part starts on a cache line.
    const auto lines = [](double bytes) { return double(int64_t(bytes / kCacheLine) + 1) * kCacheLine; };
    block = min(count, P::block(context)), blocks = divide_up(count, block);
    solved = lines(PackedFactor<F>::bytes(n));
    inverse = solved + lines(count * sizeof(typename P::Row));
    block_terms = inverse + has_gradients * lines(P::bytes(n, n, Triangle::kLower));
    workers = block_terms + lines(double(blocks) * blocks * plan.gradient_terms() * sizeof(double));
    worker_block = KernelTiles<T>::bytes(plan.kernel, plan.features);
    worker_bytes = worker_block + has_gradients * lines(P::bytes(block * P::kWidth, block * P::kWidth));
  }

  Index block, blocks;
  double solved, inverse, block_terms, workers;
  double worker_block, worker_bytes;
};

template <class F>
class Process {
  using T = typename F::Real;
  using P = Panels<F>;
  using Row = typename P::Row;
  using Range = typename P::Range;
  static constexpr Index kWidth = P::kWidth;

 public:
  Process(const Context& context, const GaussianProcessLoss& plan, const Layout<F>& layout, Index index,
          char* memory, int workers)
      : context_(context),
        plan_(plan),
        layout_(layout),
        index_(index),
        n_(plan.matrices.n),
        memory_(memory),
        workers_(workers),
        factor_(memory, n_),
        solved_(reinterpret_cast<T*>(memory + size_t(layout.solved))) {}

  // Returns 0, or the place of a failure.
  Index run() const {
    double* terms = plan_.terms + index_ * (1 + plan_.gradient_terms());
    make_covariance();
    if (const Index place = factor_.factor(context_, T(plan_.jitter), workers_)) {
      fill(terms, 1 + plan_.gradient_terms(), kNaN<double>);
      if (T* gradient = noise_gradient()) fill(gradient, n_, kNaN<T>);
      return place;
    }
    terms[0] = plan_.constant + half_log_determinant();
    terms[0] += whiten();
    if (plan_.grad_kernel) differentiate(terms + 1);
    return 0;
  }

 private:
  const T* point(Index i) const {
    return static_cast<const T*>(plan_.points) + (index_ * n_ + i) * plan_.features;
  }
  T* noise_gradient() const {
    return plan_.grad_noise && plan_.is_noise_per_point ? static_cast<T*>(plan_.grad_noise) + index_ * n_
                                                        : nullptr;
  }
  char* memory_of(int worker) const {
    return memory_ + size_t(layout_.workers + layout_.worker_bytes * worker);
  }
  KernelTiles<T> tiles_of(int worker) const { return {plan_.kernel, plan_.features, memory_of(worker)}; }
  T& diagonal(Index i) const { return factor_.u.at(i, i / kWidth)->reals()[i % kWidth]; }

  void make_covariance() const {
    const P& u = factor_.u;
    const T* noise = static_cast<const T*>(plan_.noise);
    context_.for_tasks(u.count(), workers_, [&](Index task, int worker) {
      // The longest go first.
      const Index panel = u.count() - 1 - task, left = panel * kWidth, end = left + u.columns_in(panel);
      const KernelTiles<T> tiles = tiles_of(worker);
      tiles.set_columns(point(left), end - left);
      tiles.evaluate(point(0), end, u.at(0, panel)->reals(), kWidth, kWidth);
      // The factor's tiles run past the last row, and what they find there could be slow to multiply.
      for (Index i = end; i < left + kWidth; i++) *u.at(i, panel) = {};
      for (Index i = left; noise && i < end; i++)
        diagonal(i) += noise[plan_.is_noise_per_point ? index_ * n_ + i : 0];
    });
  }

  double half_log_determinant() const {
    const Index padded = round_up(n_, kLanes<T>);
    for (Index i = 0; i < padded; i++) solved_[i] = i < n_ ? diagonal(i) : 1;
    Sum<Vec<T>> sum{};
    for (Index i = 0; i < n_; i += kLanes<T>) sum.add(log(load(solved_ + i)));
    return sum_lanes(sum.value());
  }

  // Solves Uᵀz = values, with zeros after it to the end of its panel, and returns |z|² / 2.
  double whiten() const {
    const P& u = factor_.u;
    const T* values = static_cast<const T*>(plan_.matrices.input) + index_ * n_;
    Sum<double> total{};
    for (Index panel = 0; panel < u.count(); panel++) {
      const Index left = panel * kWidth, width = u.columns_in(panel);
      const Row* rows = u.at(0, panel);
      Vec<T> sums[2 * P::kVectors] = {};
      for (Index r = 0; r < left; r += 2) {
        unrolled<2 * P::kVectors>([&](auto i) LOGLIK_LAMBDA {
          const Index row = r + i / P::kVectors;
          sums[i] = fma(rows[row].packs[i % P::kVectors].part[0], splat(solved_[row]), sums[i]);
        });
      }
      T* z = solved_ + left;
      unrolled<P::kVectors>([&](auto v)
                                LOGLIK_LAMBDA { store(z + v * kLanes<T>, sums[v] + sums[P::kVectors + v]); });
      for (Index c = 0; c < width; c++) {
        const T* row = rows[left + c].reals();
        const T solved = z[c] = (values[left + c] - z[c]) * factor_.reciprocals[left + c].part[0];
        for (Index later = c + 1; later < width; later++) z[later] += row[later] * solved;
        total.add(0.5 * solved * solved);
      }
      for (Index c = width; c < kWidth; c++) z[c] = 0;
    }
    return total.value();
  }

  // Replaces z with U⁻¹z, which is C⁻¹ · values.
  void back_substitute() const {
    const P& u = factor_.u;
    for (Index panel = u.count() - 1; panel >= 0; panel--) {
      const Index left = panel * kWidth;
      const Row* rows = u.at(0, panel);
      T* a = solved_ + left;
      for (Index c = u.columns_in(panel) - 1; c >= 0; c--) {
        const T solved = a[c] *= factor_.reciprocals[left + c].part[0];
        for (Index r = 0; r < c; r++) a[r] -= rows[left + r].reals()[c] * solved;
      }
      const Row known = *reinterpret_cast<const Row*>(a);
      for (Index r = 0; r < left; r++) {
        Vec<T> sum{};
        unrolled<P::kVectors>(
            [&](auto v) LOGLIK_LAMBDA { sum = fma(rows[r].packs[v].part[0], known.packs[v].part[0], sum); });
        solved_[r] -= sum_lanes(sum);
      }
    }
  }

  void differentiate(double* terms) const {
    const Reduction& reduction = plan_.reduction;
    const Index count = plan_.gradient_terms(), blocks = layout_.blocks;
    T* grad = static_cast<T*>(plan_.matrices.out) + index_ * n_;
    if (reduction.has_zero_divisor()) {
      fill(terms, count, 0.0), fill(grad, n_, T(0));
      if (T* gradient = noise_gradient()) fill(gradient, n_, T(0));
      return;
    }
    const double scale = reduction.has_uniform_scale() ? reduction.uniform_scale()
                                                       : read_number(reduction.grad_output.tensor, index_);
    back_substitute();
    for (Index i = 0; i < n_; i++) grad[i] = solved_[i] * T(scale);

    const P w(memory_ + size_t(layout_.inverse), n_, n_, Triangle::kLower);
    factor_.invert(context_, w, workers_);
    double* block_terms = reinterpret_cast<double*>(memory_ + size_t(layout_.block_terms));
    context_.for_tasks(blocks * blocks, workers_, [&](Index task, int worker) {
      const Index row = task / blocks, column = task % blocks;
      if (column <= row) contract_block(w, row, column, T(scale), worker, block_terms + task * count);
    });
    for (Index term = 0; term < count; term++) {
      Sum<double> sum{};
      for (Index row = 0; row < blocks; row++) {
        for (Index column = 0; column <= row; column++)
          sum.add(block_terms[(row * blocks + column) * count + term]);
      }
      terms[term] = scale * sum.value();
    }
  }

  // The covariance's gradient is (C⁻¹ - aaᵀ) / 2. An entry below the diagonal counts for its mirror image
  // too.
  void contract_block(const P& w, Index row, Index column, T scale, int worker, double* terms) const {
    const Index block = layout_.block;
    const auto range = [&](Index i) { return Range{i * block, min(w.count(), (i + 1) * block)}; };
    const P inverse = PanelProduct<F>::gram_block(w, range(row), range(column), block,
                                                  memory_of(worker) + size_t(layout_.worker_block));
    const KernelTiles<T> tiles = tiles_of(worker);
    T* by_noise = noise_gradient();
    Sum<double> trace{};
    tiles.clear_sums();
    for (Index panel = 0; panel < inverse.count(); panel++) {
      const Index skipped = inverse.first_square(panel) * kWidth, height = inverse.rows - skipped;
      const Index top = row * block * kWidth + skipped, left = (column * block + panel) * kWidth;
      const Index width = inverse.columns_in(panel);
      Row* weights = inverse.at(skipped, panel);
      const Row a = *reinterpret_cast<const Row*>(solved_ + left);
      for (Index r = 0; r < height; r++) {
        unrolled<P::kVectors>([&](auto v) LOGLIK_LAMBDA {
          Vec<T>& weight = weights[r].packs[v].part[0];
          weight = fnma(splat(solved_[top + r]), a.packs[v].part[0], weight);
        });
      }
      // A square on the diagonal holds both of its halves. Past the last column, a and the inverse are 0.
      for (Index r = 0; top == left && r < width; r++) {
        unrolled<P::kVectors>([&](auto v) LOGLIK_LAMBDA { weights[r].packs[v].part[0] *= T(0.5); });
        trace.add(weights[r].reals()[r]);
        if (by_noise) by_noise[top + r] = weights[r].reals()[r] * scale;
      }
      tiles.set_columns(point(left), width);
      tiles.contract(point(top), height, weights);
    }
    for (Index parameter = 0; parameter < plan_.kernel.parameters; parameter++)
      terms[parameter] = tiles.sum(parameter);
    terms[plan_.kernel.parameters] = trace.value();
  }

  const Context& context_;
  const GaussianProcessLoss& plan_;
  const Layout<F>& layout_;
  const Index index_, n_;
  char* const memory_;
  const int workers_;
  const PackedFactor<F> factor_;
  T* const solved_;
};

// Adds the processes' terms in order.
template <class T>
void finish(const GaussianProcessLoss& plan, bool has_failed) {
  const Index batch = plan.matrices.batch, stride = 1 + plan.gradient_terms();
  const auto total = [&](Index term) {
    Sum<double> sum{};
    for (Index index = 0; index < batch; index++) sum.add(plan.terms[index * stride + term]);
    return sum.value();
  };
  if (T* loss = static_cast<T*>(plan.loss)) {
    if (!plan.reduction.is_none) *loss = has_failed ? kNaN<T> : T(plan.reduction.reduce(total(0)));
    for (Index index = 0; plan.reduction.is_none && index < batch; index++)
      loss[index] = T(plan.terms[index * stride]);
  }
  if (!plan.grad_kernel) return;
  const T* parameters = static_cast<const T*>(plan.kernel.numbers);
  for (Index i = 0; i < plan.kernel.parameters; i++)
    static_cast<T*>(plan.grad_kernel)[i] = T(total(1 + i) / parameters[i]);
  if (!plan.is_noise_per_point) *static_cast<T*>(plan.grad_noise) = T(total(stride - 1));
}

template <class F, class T = typename F::Real>
void run_processes(Context& context, const GaussianProcessLoss& plan) {
  const Layout<F> layout(context, plan);
  const double n = plan.matrices.n, passes = plan.grad_kernel ? 3 : 1;
  const double entry = n / 3 + KernelTiles<T>::nanoseconds(plan.kernel, plan.features) / F::kNanoseconds;
  bool has_failed = false;
  plan.matrices.for_matrices<F>(
      context, passes * entry * n * (n + Panels<F>::kWidth) / 2, layout.workers + layout.worker_bytes,
      [&](Index index, char* workspace, int workers) {
        const Index place = Process<F>(context, plan, layout, index, workspace, workers).run();
        if (place) __atomic_store_n(&has_failed, true, __ATOMIC_RELAXED);
        return place;
      },
      layout.worker_bytes);
  if (context.wanted_bytes() == 0) finish<T>(plan, has_failed);
}

}  // namespace

// @kernels GaussianProcessLoss: gaussian_process_loss
void gaussian_process_loss(Context& context, const GaussianProcessLoss& plan) {
  // In float64 too: distant points fill the factor with subnormal numbers, which count for nothing here.
  [[maybe_unused]] FlushTinyResults<float> flush;
  with_compute_type(plan.matrices.dtype,
                    [&](auto zero) { run_processes<Field<decltype(zero), 1>>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
