// Copies between matrices in memory and panels.
#include "panels.h"
#include "../common/shuffle.h"
#include "../common/transpose.h"

namespace loglik::LOGLIK_ISA {
namespace {

// Moves one whole row of a panel, whose elements are neighbours in memory.
template <class F, bool kIsPacking>
LOGLIK_INLINE void move_row(typename Panels<F>::Row& row, typename F::Real* memory, bool is_conjugated) {
  constexpr int kWidth = F::kWidth;
  LOGLIK_UNROLL
  for (int v = 0; v < Panels<F>::kVectors; v++, memory += kWidth * F::kParts) {
    typename F::Pack& pack = row.packs[v];
    if constexpr (!F::kIsComplex) {
      kIsPacking ? void(pack.part[0] = load(memory)) : store(memory, pack.part[0]);
    } else if constexpr (kIsPacking) {
      const auto low = load(memory), high = load(memory + kWidth),
                 imaginary = shuffle<Deinterleave<1>>(low, high);
      pack = {{shuffle<Deinterleave<0>>(low, high), is_conjugated ? -imaginary : imaginary}};
    } else {
      const auto imaginary = is_conjugated ? -pack.part[1] : pack.part[1];
      store(memory, shuffle<Zip<kWidth, kWidth, 0>>(pack.part[0], imaginary));
      store(memory + kWidth, shuffle<Zip<kWidth, kWidth, 1>>(pack.part[0], imaginary));
    }
  }
}

// Moves `count` rows of one panel, which `view` starts at.
template <class F, bool kIsPacking>
LOGLIK_INLINE void move_rows(typename Panels<F>::Row* rows, const View<typename F::Scalar> view, Index count,
                             Index columns) {
  constexpr Index kWidth = Panels<F>::kWidth;
  auto* memory = reinterpret_cast<typename F::Real*>(view.data);
  if (view.column_stride == 1 && columns == kWidth) {
    for (Index r = 0; r < count; r++)
      move_row<F, kIsPacking>(rows[r], memory + r * view.row_stride * F::kParts, view.is_conjugated);
    return;
  }
  for (Index r = 0; kIsPacking && columns < kWidth && r < count; r++) rows[r] = {};
  if (!F::kIsComplex && view.column_stride == 1) {
    for (Index r = 0; r < count; r++, memory += view.row_stride) {
      kIsPacking ? copy(rows[r].reals(), memory, columns) : copy(memory, rows[r].reals(), columns);
    }
  } else if (!F::kIsComplex && view.row_stride == 1) {
    kIsPacking ? transpose_copy(rows->reals(), kWidth, memory, view.column_stride, columns, count)
               : transpose_copy(memory, view.column_stride, rows->reals(), kWidth, count, columns);
  } else {
    // A square at a time, so that the side that is walked across stays in the cache.
    for (Index top = 0; top < count; top += 32) {
      for (Index c = 0; c < columns; c++) {
        for (Index r = top; r < min(count, top + 32); r++) {
          const auto value = kIsPacking ? view(r, c) : rows[r].get(c);
          const auto moved = view.is_conjugated ? conj(value) : value;
          kIsPacking ? rows[r].set(c, moved) : void(view(r, c) = moved);
        }
      }
    }
  }
}

template <class F, bool kIsPacking, class Range>
void move(const Panels<F>& panels, const View<typename F::Scalar>& view, Range squares, Range range) {
  constexpr Index kWidth = Panels<F>::kWidth;
  // Follows the rows of the matrix in memory.
  const Index step = view.column_stride == 1 && range.end - range.begin > 1 ? 1 : squares.end - squares.begin;
  for (Index square = squares.begin; square < squares.end; square += step) {
    for (Index panel = range.begin; panel < range.end; panel++) {
      const Index top = max(square, panels.first_square(panel)) * kWidth;
      const Index bottom = min(panels.rows, min(square + step, panels.end_square(panel)) * kWidth);
      if (top >= bottom) continue;
      move_rows<F, kIsPacking>(panels.at(top, panel), view.from(top, panel * kWidth), bottom - top,
                               panels.columns_in(panel));
    }
  }
}

}  // namespace

template <class F>
void Panels<F>::pack(const View<Scalar>& from, Range squares, Range panels) const {
  move<F, true>(*this, from, squares, panels);
}

template <class F>
void Panels<F>::unpack(const View<Scalar>& to, Range squares, Range panels) const {
  move<F, false>(*this, to, squares, panels);
}

template <class F>
void Panels<F>::clear(Index first_panel, Index end_panel) const {
  Row* begin = at(first_square(first_panel) * kWidth, first_panel);
  const Row* end = at(end_square(end_panel - 1) * kWidth, end_panel - 1);
  __builtin_memset(begin, 0, (end - begin) * sizeof(Row));
}

LOGLIK_FOR_EACH_FIELD(Panels);

}  // namespace loglik::LOGLIK_ISA
