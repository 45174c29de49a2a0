#include "blocked.h"

namespace loglik::LOGLIK_ISA {
namespace {

template <class F>
struct Tiles {
  using P = Panels<F>;
  using T = typename F::Real;
  using Row = typename P::Row;
  using Pack = typename F::Pack;
  using Scalar = typename F::Scalar;
  static constexpr int kRows = P::kTileRows;

  // The elements of `a` from `column` on, as if they began a row.
  static LOGLIK_INLINE const T* columns_from(const Row* a, Index column) {
    return a->reals() + Row::offset(column);
  }

  static LOGLIK_INLINE Pack broadcast(const T* a, Index row, int column) {
    const T* element = a + row * Index(sizeof(Row) / sizeof(T)) + Row::offset(column);
    if constexpr (F::kIsComplex) {
      return {{splat(element[0]), splat(element[F::kWidth])}};
    } else {
      return {{splat(element[0])}};
    }
  }

  template <class Body>
  static LOGLIK_INLINE void for_cells(int vectors, Body body) {
    LOGLIK_UNROLL
    for (int r = 0; r < kRows; r++) {
      LOGLIK_UNROLL
      for (int v = 0; v < P::kVectors; v++) {
        if (v < vectors) body(r, v);
      }
    }
  }

  template <int kVectors>
  static LOGLIK_INLINE void accumulate(Pack (&sums)[kRows][kVectors], const T* a, const Row* b, Index depth) {
    for_cells(kVectors, [&](int r, int v) LOGLIK_LAMBDA { sums[r][v] = {}; });
#if !defined(__wasm__)  // Its engines put all of an unrolled loop's loads first, and run out of registers.
#pragma GCC unroll 2
#endif
    for (const Row* end = b + depth; b != end; b++, a += sizeof(Row) / sizeof(T)) {
      for_cells(kVectors, [&](int r, int v) LOGLIK_LAMBDA {
        add_product<true>(sums[r][v], broadcast(a, 0, r), b->packs[v]);
      });
    }
  }

  template <int kVectors>
  static LOGLIK_NOINLINE void add(Row* c, const Row* a, const Row* b, Index depth, Index begin, Index end,
                                  T sign) {
    for (Index top = begin; top < end; top += kRows) {
      LOGLIK_UNROLL
      for (size_t byte = 0; byte < kRows * sizeof(Row); byte += kCacheLine)
        prefetch(uintptr_t(c + top) + byte);
      Pack sums[kRows][kVectors];
      accumulate(sums, columns_from(a, top), b, depth);
      for_cells(kVectors, [&](int r, int v) LOGLIK_LAMBDA {
        Pack& cell = c[top + r].packs[v];
        cell = cell + scaled(sums[r][v], splat(sign));
      });
    }
  }

  // Solves the `rows` rows of x that follow its first `depth`. `a` starts at the same row as x.
  template <int kVectors>
  static LOGLIK_NOINLINE void solve(Row* x, const Row* a, const Scalar* reciprocals, Index depth,
                                    Index rows) {
    for (Index top = 0; top < rows; top += kRows) {
      const T* left = columns_from(a, top);
      const Index done = depth + top;
      Pack sums[kRows][kVectors];
      accumulate(sums, left, x, done);
      for_cells(kVectors, [&](int r, int v) LOGLIK_LAMBDA {
        Pack& cell = x[done + r].packs[v];
        const Pack solved = cell = (cell - sums[r][v]) * spread(reciprocals[top + r]);
        LOGLIK_UNROLL
        for (int below = 1; below < kRows; below++) {
          if (below > r) add_product<true>(sums[below][v], broadcast(left, done + r, below), solved);
        }
      });
    }
  }

  // Calls body(Constant) with the vectors that `columns` need.
  template <class Body, int kVectors = P::kVectors>
  static LOGLIK_INLINE void with_vectors(Index columns, Body body) {
    if constexpr (kVectors > 1) {
      if (columns <= (kVectors - 1) * F::kWidth) return with_vectors<Body, kVectors - 1>(columns, body);
    }
    body(Constant<kVectors>{});
  }

  static void add_rows(Row* c, const Row* a, const Row* b, Index depth, Index begin, Index end, Index columns,
                       T sign) {
    with_vectors(columns, [&](auto vectors)
                              LOGLIK_LAMBDA { add<decltype(vectors){}>(c, a, b, depth, begin, end, sign); });
  }

  // Factors the square on the diagonal that follows the panel's first `depth` rows. Below the diagonal it
  // leaves junk.
  static Index factor(Row* panel, Scalar* reciprocals, Index depth, Index order, T jitter) {
    Row* square = panel + depth;
    for (Index r = 0; r < order; r++) square[r].reals()[Row::offset(r)] += jitter;
    for (Index top = 0; top < order; top += kRows) {
      add_rows(square, panel, panel, depth + top, top, top + kRows, order, -1);
      const Index bottom = min(order, top + kRows);
      for (Index r = top; r < bottom; r++) {
        const T pivot = square[r].get(r).part[0];
        if (!(pivot > 0 && pivot < kInfinity<T>)) return is_finite(pivot) ? r + 1 : -(r + 1);
        const T root = kIsFloat<T> ? __builtin_sqrtf(pivot) : __builtin_sqrt(pivot), inverse = 1 / root;
        reciprocals[r] = {{inverse}};
        for (Index below = r + 1; below < bottom; below++) {
          const Pack factor = spread(scaled(square[r].get(below), -inverse));
          LOGLIK_UNROLL
          for (int v = 0; v < P::kVectors; v++) {
            add_product<true>(square[below].packs[v], factor, scaled(square[r].packs[v], splat(inverse)));
          }
        }
        LOGLIK_UNROLL
        for (int v = 0; v < P::kVectors; v++) square[r].packs[v] = scaled(square[r].packs[v], splat(inverse));
        square[r].set(r, {{root}});
      }
    }
    return 0;
  }
};

}  // namespace

template <class F>
void PanelProduct<F>::add(Row* c, const Row* a, const Row* b, Index depth, Index rows, Index columns,
                          typename F::Real sign) {
  Tiles<F>::add_rows(c, a, b, depth, 0, rows, columns, sign);
}

template <class F>
Panels<F> PanelProduct<F>::gram_block(const Panels<F>& w, Range squares, Range panels, Index block,
                                      char* memory) {
  constexpr Index kWidth = Panels<F>::kWidth;
  const Index top = squares.begin * kWidth, left = panels.begin * kWidth, n = w.rows;
  const Panels<F> sums(memory, min(n, squares.end * kWidth) - top, min(n, panels.end * kWidth) - left,
                       top == left ? Triangle::kLower : Triangle::kFull);
  sums.clear(0, sums.count());
  for (Index first = top; first < n; first += block * kWidth) {
    const Index end = min(n, first + block * kWidth);
    for (Index panel = panels.begin; panel < panels.end; panel++) {
      for (Index square = max(panel, squares.begin); square < squares.end; square++) {
        const Index k = max(first, square * kWidth);
        add(sums.at(square * kWidth - top, panel - panels.begin), w.at(k, square), w.at(k, panel), end - k,
            w.rows_in(square), w.columns_in(panel), 1);
      }
    }
  }
  return sums;
}

template <class F>
Index PackedFactor<F>::load(const Context& context, const View<Scalar>& from, int workers) const {
  u.for_strips(context, from, workers, [&](Range squares, Range panels) { u.pack(from, squares, panels); });
  for (Index first = 0; first < u.rows; first += F::kWidth) {
    typename P::Row diagonal{};
    for (Index lane = 0; lane < F::kWidth; lane++) {
      const Index i = min(first + lane, u.rows - 1);
      diagonal.set(lane, u.at(i, i / P::kWidth)->get(i % P::kWidth));
    }
    const auto is_fine = is_invertible(diagonal.packs[0]);
    diagonal.packs[0] = reciprocal(conj(diagonal.packs[0]));
    for (Index lane = 0; lane < F::kWidth; lane++) {
      if (!is_fine[lane]) return first + lane + 1;
      reciprocals[first + lane] = diagonal.get(lane);
    }
  }
  return 0;
}

template <class F>
void PackedFactor<F>::solve_squares(const P& x, Range squares, Range panels) const {
  for (Index panel = panels.begin; panel < panels.end; panel++) {
    const Index first = max(squares.begin, x.first_square(panel)), top = first * P::kWidth;
    for (Index square = first; square < squares.end; square++) {
      Tiles<F>::with_vectors(x.columns_in(panel), [&](auto vectors) LOGLIK_LAMBDA {
        Tiles<F>::template solve<decltype(vectors){}>(x.at(top, panel), u.at(top, square),
                                                      reciprocals + square * P::kWidth,
                                                      square * P::kWidth - top, x.rows_in(square));
      });
    }
  }
}

template <class F>
void PackedFactor<F>::eliminate(const P& x, Range solved, Range squares, Range panels) const {
  for (Index panel = panels.begin; panel < panels.end; panel++) {
    const Index top = max(solved.begin, x.first_square(panel)) * P::kWidth,
                depth = solved.end * P::kWidth - top;
    for (Index square = squares.begin; depth > 0 && square < min(squares.end, x.end_square(panel));
         square++) {
      PanelProduct<F>::add(x.at(square * P::kWidth, panel), u.at(top, square), x.at(top, panel), depth,
                           x.rows_in(square), x.columns_in(panel), -1);
    }
  }
}

template <class F>
void PackedFactor<F>::solve(const P& x, Range panels, Index block) const {
  const Index count = u.count();
  // Blocks start at the same rows however the panels are shared out, or the bits would depend on the threads.
  for (Index first = x.first_square(panels.begin) / block * block; first < count; first += block) {
    const Range solved{first, min(count, first + block)};
    solve_squares(x, solved, panels);
    for (Index below = solved.end; below < count; below += block)
      eliminate(x, solved, {below, min(count, below + block)}, panels);
  }
}

template <class F>
Index PackedFactor<F>::factor_squares(Range squares, typename F::Real jitter) const {
  const Index top = squares.begin * P::kWidth;
  for (Index panel = squares.begin; panel < squares.end; panel++) {
    solve_squares(u, {squares.begin, panel}, {panel, panel + 1});
    const Index first = panel * P::kWidth;
    const Index place =
        Tiles<F>::factor(u.at(top, panel), reciprocals + first, first - top, u.rows_in(panel), jitter);
    if (place) return place > 0 ? place + first : place - first;
  }
  return 0;
}

// Right-looking by blocks. The task that updates the next block of the diagonal goes first and also factors
// it, while the other workers update the rest.
template <class F>
Index PackedFactor<F>::factor(const Context& context, typename F::Real jitter, int workers) const {
  const Index count = u.count(), block = P::block(context);
  const auto block_from = [&](Index first) { return Range{first, min(count, first + block)}; };
  Index place = factor_squares(block_from(0), jitter);
  for (Index first = 0; !place && first + block < count; first += block) {
    const Range solved = block_from(first);
    const Index rest = count - solved.end, blocks = divide_up(rest, block);
    context.for_tasks(rest, workers, [&](Index task, int) {
      solve_squares(u, solved, {solved.end + task, solved.end + task + 1});
    });
    context.for_tasks(blocks * blocks, workers, [&](Index task, int) {
      const Range squares = block_from(solved.end + task % blocks * block),
                  panels = block_from(solved.end + task / blocks * block);
      if (squares.begin <= panels.begin) eliminate(u, solved, squares, panels);
      if (task == 0) place = factor_squares(squares, jitter);
    });
  }
  return place;
}

template <class F>
void PackedFactor<F>::invert(const Context& context, const P& w, int workers) const {
  const Index count = u.count(), block = min(count, P::block(context));
  // The first panels are the longest, so they must be cut finely for the workers to finish together.
  const Index group = workers == 1 ? block : max<Index>(1, min(block, count / (4 * workers)));
  context.for_tasks(divide_up(count, group), workers, [&](Index task, int) {
    const Range panels{task * group, min(count, (task + 1) * group)};
    w.clear(panels.begin, panels.end);
    for (Index i = panels.begin * P::kWidth; i < min(u.rows, panels.end * P::kWidth); i++) {
      w.at(i, i / P::kWidth)->set(i % P::kWidth, {{1}});
    }
    solve(w, panels, block);
  });
}

LOGLIK_FOR_EACH_FIELD(PanelProduct);
LOGLIK_FOR_EACH_FIELD(PackedFactor);

}  // namespace loglik::LOGLIK_ISA
