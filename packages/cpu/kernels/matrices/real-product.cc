// A block of the right operand is packed to stay in the second-level cache, and the left's rows stream past
// it.
#include "real-product.h"

#include "packing.h"

namespace loglik::LOGLIK_ISA {
namespace {

// Enough independent sums to keep the threads busy. It is fixed, so that no bit depends on their number.
constexpr Index kWantedBlocks = 64;
constexpr double kPartsBytes = 8 << 20, kWorkersBytes = 28 << 20;
// What can be read again and again where it lies.
constexpr Index kNearBytes = 32 << 10;

// The greatest length that cuts `total` into as few equal pieces as `most` does.
Index even_share(Index total, Index most) {
  return total <= most ? total : divide_up(total, divide_up(total, most));
}

}  // namespace

template <class T>
Multiplier<T>::Multiplier(const Context& context, const RealProduct& product) : product_(product) {
  choose_method(context);
  choose_blocks(context);
}

template <class T>
void Multiplier<T>::choose_method(const Context& context) {
  auto& [batch, rows, columns, depth, left, right, out, accumulates, scale] = product_;
  // The transposed product may fill its vectors better, or have much less to transpose.
  const bool fills_better = left.column_stride != 1 && columns < min<Index>(rows, kLanes<T>);
  const bool moves_less =
      right.column_stride != 1 && 1.5 * rows * (double(depth) + columns) < double(depth) * columns;
  if (fills_better || moves_less) {
    product_ = {batch,       columns, rows, depth, right.transposed(), left.transposed(), out.transposed(),
                accumulates, scale};
  }
  if (columns == 1) right.column_stride = out.column_stride = 1;
  uses_dots_ = left.column_stride == 1 && columns < kLanes<T> &&
               columns * (double(depth) / kLanes<T> + kLanes<T> / 2) < 0.8 * depth;

  const double lanes = uses_dots_ ? columns : round_up(columns, kLanes<T>);
  nanoseconds_ = batch * (rows * lanes * (depth * 0.2 / kLanes<T> + 0.1) +
                          0.05 * sizeof(T) * depth * (double(rows) + columns) + 20);

  const auto is_near = [&](Index lines, Index stride) {
    return double(lines) * stride * sizeof(T) <= kNearBytes;
  };
  const bool has_few_rows = rows <= 2 * kTileRows;
  is_right_in_place_ = right.data.dtype == kDtypeOf<T> && right.column_stride == 1 &&
                       (has_few_rows || (!kPrefersRows && is_near(depth, right.row_stride)));
  is_left_in_place_ =
      left.data.dtype == kDtypeOf<T> &&
      (left.column_stride == 1 || left.column_stride <= 2 * kLine<T> || is_near(depth, left.column_stride));

  if (kPrefersRows && left.column_stride != 1 && columns >= 32) is_left_in_place_ = false;

  Index chunk = divide_up(Index(context.tuning().block_order) * (kVectorBytes == 64 ? 16 : 8), 3);
  if (uses_dots_) {
    chunk *= 8;
  } else if (is_right_in_place_ && has_few_rows) {
    // Tiles walk down its rows, and the processor can follow only so many.
    chunk = min(chunk, max<Index>(16, kNearBytes / 2 / sizeof(T) / max<Index>(1, right.row_stride)));
  }

  parts_ = 1;
  if (depth >= 2 * chunk) {
    const double blocks = double(batch) * divide_up(rows, uses_dots_ ? 32 : 256) *
                          divide_up(columns, has_few_rows ? 1024 : 128);
    const double worthwhile = min(nanoseconds_ / batch / context.tuning().task_nanoseconds,
                                  depth / max<double>(4 * chunk / 3, 8.0 * min(rows, columns)));
    const double affordable = kPartsBytes / sizeof(T) / batch / rows / columns;
    parts_ = Index(max(1.0, min(kWantedBlocks / blocks, min(worthwhile, affordable))));
  }
  part_depth_ = parts_ == 1 ? depth : round_up(divide_up(depth, parts_), kLine<T>);
  if (parts_ > 1) parts_ = divide_up(depth, part_depth_);
  chunk_ = part_depth_ <= chunk ? max<Index>(1, part_depth_)
                                : round_up(even_share(part_depth_, chunk), min(chunk, kLine<T>));
  is_out_in_place_ = parts_ > 1 || (out.data.dtype == kDtypeOf<T> && out.column_stride == 1 && scale == 1);
}

template <class T>
void Multiplier<T>::choose_blocks(const Context& context) {
  const Index rows = product_.rows, columns = product_.columns, order = Index(context.tuning().block_order);
  // A large product has more tasks than workers, in case one of them is held up.
  workers_ = context.workers_for(nanoseconds_, kMaxTasks);
  const double rounds = nanoseconds_ / workers_ / (100 * context.tuning().task_nanoseconds);
  tasks_ = workers_ == 1 ? 1 : workers_ * Index(max(1.0, min(rounds, 4.0)));

  const Index block_size = order * (kVectorBytes == 64 ? 8192 : 2048) / sizeof(T);
  Index widest = min<Index>(block_size / chunk_, 4096);
  const double sums = double(product_.batch) * parts_;
  if (tasks_ > sums) {
    // Each task packs its own strip, so tall blocks cost less than wide ones.
    const double area = sums * rows * columns / tasks_;
    widest = Index(min<double>(widest, max(__builtin_sqrt(area / 4), area / rows)));
  }
  const Index vectors = divide_up(columns, kLanes<T>);
  strips_ = divide_up(vectors, max<Index>(2 * kTileVectors, widest / kLanes<T>));
  width_ = divide_up(vectors, strips_) * kLanes<T>;

  staged_rows_ = uses_dots_ ? kTileRows : 6 * kLine<T>;
  // Sums that wait to be delivered take room. More of them only save packing the right operand again.
  const Index tallest = part_depth_ <= chunk_ ? 6 * kLine<T> : round_up(block_size / width_ + 1, kTileRows);
  height_ = is_out_in_place_ ? rows : min(rows, tallest);

  packed_size_ = round_up(width_ * chunk_, kLine<T>);
  // It also takes a tile of the right operand, a line of either, or a transposed piece of the result.
  staged_size_ =
      round_up(staged_rows_ * (chunk_ + 1) + width_ + (is_out_in_place_ ? 0 : kLanes<T> * height_), kLine<T>);
  worker_size_ = packed_size_ + staged_size_ + (is_out_in_place_ ? 0 : round_up(height_ * width_, kLine<T>));
  parts_size_ = parts_ == 1 ? 0 : round_up(Index(sums) * rows * columns, kLine<T>);
  workers_ = int(max(1.0, min<double>(workers_, kWorkersBytes / sizeof(T) / worker_size_)));
}

template <class T>
class Multiplier<T>::Worker {
 public:
  Worker(const Multiplier& plan, T* workspace, T* parts)
      : plan_(plan), packed_(workspace), staged_(workspace + plan.packed_size_), parts_(parts) {
    const RealProduct& product = plan.product_;
    const Strided last =
        product.right.from(product.batch - 1, max<Index>(0, product.depth - 1), product.columns - 1);
    right_end_ = product.depth == 0 ? 0 : uintptr_t(last.data.at(1));
  }

  // The rows from `top` to `bottom` of one strip of one part of one matrix.
  void multiply(Index matrix, Index part, Index column, Index columns, Index top, Index bottom) {
    const RealProduct& product = plan_.product_;
    const Index begin = part * plan_.part_depth_, end = begin + min(plan_.part_depth_, product.depth - begin);
    for (Index rows; top < bottom; top += rows) {
      rows = min(plan_.height_, bottom - top);
      const Strided out = product.out.from(matrix, top, column);
      T* sums = out.data.as<T>();
      Index stride = out.row_stride;
      bool accumulates = product.accumulates;
      if (plan_.parts_ > 1) {
        stride = product.columns, accumulates = false;
        sums = parts_ + ((matrix * plan_.parts_ + part) * product.rows + top) * stride + column;
      } else if (!plan_.is_out_in_place_) {
        sums = staged_ + plan_.staged_size_, stride = plan_.width_, accumulates = false;
      }
      Index term = begin;
      do {
        const Index depth = min(plan_.chunk_, end - term);
        const Block block{product.left.from(matrix, top, term),
                          product.right.from(matrix, term, column),
                          sums,
                          stride,
                          rows,
                          columns,
                          depth,
                          accumulates};
        plan_.uses_dots_ ? add_dots(block) : add_tiles(block, term + depth < end);
        term += depth, accumulates = true;
      } while (term < end);
      if (!plan_.is_out_in_place_) plan_.deliver(out, sums, stride, rows, columns, staged_);
    }
  }

 private:
  struct Block {
    Strided left, right;
    T* sums;
    Index stride, rows, columns, depth;
    bool accumulates;
  };

  void add_dots(const Block& block) {
    const Strided right = rows_of(block.right.transposed(), block.columns, block.depth, packed_);
    const Index step = plan_.is_left_in_place_ ? block.rows : plan_.staged_rows_;
    for (Index top = 0; top < block.rows; top += step) {
      const Index rows = min(step, block.rows - top);
      const Strided left = rows_of(block.left.from(0, top, 0), rows, block.depth, staged_);
      DotProducts<T>{left.data.as<T>(),
                     left.row_stride,
                     right.data.as<T>(),
                     right.row_stride,
                     block.sums + top * block.stride,
                     block.stride,
                     rows,
                     block.columns,
                     block.depth,
                     block.accumulates}
          .multiply();
    }
  }

  void add_tiles(const Block& block, bool has_next_chunk) {
    const Index depth = block.depth, columns = block.columns;
    Upcoming upcoming;
    if (kCanPrefetch) foresee(upcoming, block, has_next_chunk);
    TileRow<T> row;
    row.upcoming = &upcoming;
    row.right = block.right.data.template as<T>(), row.right_step = block.right.row_stride;
    row.columns_in_place = !plan_.is_right_in_place_ ? 0
                           : can_overrun(block)      ? columns
                                                     : whole_tiles(columns);
    row.packed = packed_, row.out_stride = block.stride;
    row.columns = columns, row.depth = depth, row.accumulates = block.accumulates;
    if (row.columns_in_place < columns)
      pack(block.right.from(0, 0, row.columns_in_place), depth, columns - row.columns_in_place);

    const bool is_in_place = plan_.is_left_in_place_,
               is_packed = !is_in_place && block.left.column_stride != 1 &&
                           (!kPrefersRows || block.left.data.dtype != kDtypeOf<T>);
    const Index step = is_in_place ? block.rows : plan_.staged_rows_;
    for (Index top = 0; top < block.rows; top += step) {
      const Index rows = min(step, block.rows - top);
      Strided left = block.left.from(0, top, 0);
      if (is_packed) {
        pack_left(staged_, left, rows, depth, staged_ + plan_.staged_rows_ * depth);
        left = {typed(staged_), 0, 1, kTileRows};
      } else if (!is_in_place) {
        left = rows_of(left, rows, depth, staged_);
      }
      row.left_stride = left.row_stride, row.left_step = left.column_stride;
      // Short rows are soon done, so they look further ahead.
      const Index tile_bytes = kTileRows * left.row_stride * sizeof(T);
      const bool streams = is_in_place && left.column_stride == 1 && rows * depth > kNearBytes / 8;
      row.lookahead = !streams ? 0 : tile_bytes < 4096 ? 4 * tile_bytes : tile_bytes;
      for (Index r = 0; r < rows; r += kTileRows) {
        row.left = left.data.as<T>() + r * (is_packed ? depth : left.row_stride);
        row.out = block.sums + (top + r) * block.stride, row.rows = min<Index>(kTileRows, rows - r);
        row.multiply();
      }
    }
  }

  // Whether the spare lanes of the block's last row still lie within the right operand.
  bool can_overrun(const Block& block) const {
    const Index last = (block.depth - 1) * block.right.row_stride + block.columns;
    return uintptr_t(block.right.data.memory) + (last + kLanes<T>)*sizeof(T) <= right_end_;
  }

  // Lists the operands of the next chunk, or else of the next matrix, if their elements lie close together.
  void foresee(Upcoming& upcoming, const Block& block, bool has_next_chunk) const {
    const auto add = [&](const Strided& lines, Index count, Index length) LOGLIK_LAMBDA {
      const Index size = size_of(lines.data.dtype);
      const Index span = (count - 1) * lines.row_stride + (length - 1) * lines.column_stride + 1;
      const Index distance = has_next_chunk ? length * lines.column_stride : lines.batch_stride;
      if (distance > 0 && span / 2 <= count * length && span <= 16 * kNearBytes / size)
        upcoming.add(uintptr_t(lines.data.memory) + uintptr_t(distance) * size, span * size);
    };
    if (!has_next_chunk && plan_.product_.batch == 1) return;
    if (!has_next_chunk && plan_.is_out_in_place_) {
      const Strided out{typed(block.sums), plan_.product_.out.batch_stride, block.stride, 1};
      add(out, block.rows, block.columns);
    }
    add(block.left, block.rows, block.depth);
    add(block.right.transposed(), block.columns, block.depth);
  }

  // The columns in tiles that have no spare lanes.
  static Index whole_tiles(Index columns) {
    if (columns % kLanes<T> == 0) return columns;
    Index whole = 0;
    while (tile_width<T>(columns - whole) < columns - whole) whole += tile_width<T>(columns - whole);
    return whole;
  }

  void pack(const Strided& right, Index depth, Index columns) {
    if (right.data.memory == last_.memory && depth == last_.depth && columns == last_.columns) return;
    last_ = {right.data.memory, depth, columns};
    pack_right(packed_, right, depth, columns, staged_);
  }

  const Multiplier& plan_;
  T *const packed_, *const staged_, *const parts_;
  uintptr_t right_end_;
  // What `packed_` holds.
  struct {
    const char* memory;
    Index depth, columns;
  } last_{};
};

// `buffer` takes `kLanes` columns.
template <class T>
void Multiplier<T>::deliver(const Strided& out, T* sums, Index stride, Index rows, Index columns,
                            T* buffer) const {
  const bool is_plain = out.data.dtype == kDtypeOf<T> && product_.scale == 1 && !product_.accumulates;
  const auto put_line = [&](Index offset, T* line, Index count) {
    const T scale = T(product_.scale);
    const T* old = product_.accumulates ? out.data.as<T>() + offset : nullptr;
    for (Index i = 0; (old || scale != 1) && i < count; i += kLanes<T>) {
      const Vec<T> scaled = load_up_to(line + i, count - i) * scale;
      store_up_to(line + i, old ? scaled + load_up_to(old + i, count - i) : scaled, count - i);
    }
    write_from(out.data, offset, line, count);
  };
  if (out.column_stride == 1) {
    const bool is_one_line = stride == columns && out.row_stride == columns;
    for (Index r = 0; r < (is_one_line ? 1 : rows); r++)
      put_line(r * out.row_stride, sums + r * stride, is_one_line ? rows * columns : columns);
  } else if (is_plain) {
    transpose_copy(out.data.as<T>(), out.column_stride, sums, stride, rows, columns);
  } else {
    for (Index column = 0; column < columns; column += kLanes<T>) {
      const Index count = min<Index>(kLanes<T>, columns - column);
      transpose_copy(buffer, rows, sums + column, stride, rows, count);
      for (Index c = 0; c < count; c++) put_line((column + c) * out.column_stride, buffer + c * rows, rows);
    }
  }
}

template <class T>
void Multiplier<T>::add_parts(const Context& context, T* parts) const {
  constexpr Index kRows = 16;
  const Index rows = product_.rows, columns = product_.columns, size = rows * columns;
  const Index bands = divide_up(rows, kRows);
  context.for_tiles(product_.batch * bands, 1, 0.3 * parts_size_, [&](Index unit, Index) {
    const Index matrix = unit / bands, top = unit % bands * kRows, height = min(kRows, rows - top);
    T* sums = parts + matrix * parts_ * size + top * columns;
    for (Index part = 1; part < parts_; part++) add_into(sums, sums + part * size, height * columns);
    T buffer[kRows * kLanes<T>];
    deliver(product_.out.from(matrix, top, 0), sums, columns, height, columns, buffer);
  });
}

template <class T>
void Multiplier<T>::run(const Context& context, char* workspace) const {
  T* parts = reinterpret_cast<T*>(workspace);
  // A unit is a tile's rows of one strip. A task takes a run of them, and packs once for each strip that it
  // meets.
  const Index bands = divide_up(product_.rows, kTileRows), units = product_.batch * parts_ * strips_ * bands;
  const Schedule schedule{units, min(units, tasks_), workers_};
  const Schedule vectors{divide_up(product_.columns, kLanes<T>), strips_, 1};
  context.for_ranges(schedule, [&](Index unit, Index end, int index) {
    Worker worker(*this, parts + parts_size_ + index * worker_size_, parts);
    Index band = unit % bands, strip = unit / bands % strips_;
    Index part = unit / bands / strips_ % parts_, matrix = unit / bands / strips_ / parts_;
    while (unit < end) {
      const Index count = min(end - unit, bands - band);
      const Index column = strip == 0 ? 0 : vectors.begin(strip) * kLanes<T>;
      const Index next = strip + 1 == strips_ ? product_.columns : vectors.begin(strip + 1) * kLanes<T>;
      worker.multiply(matrix, part, column, next - column, band * kTileRows,
                      min(product_.rows, (band + count) * kTileRows));
      unit += count, band = 0;
      if (++strip == strips_) strip = 0, part++;
      if (part == parts_) part = 0, matrix++;
    }
  });
  if (parts_ > 1) add_parts(context, parts);
}

template <class T>
void add_into(T* sums, const T* terms, Index count) {
  for (Index i = 0; i < count; i += kLanes<T>)
    store_up_to(sums + i, load_up_to(sums + i, count - i) + load_up_to(terms + i, count - i), count - i);
}

template class Multiplier<float>;
template class Multiplier<double>;
template void add_into(float*, const float*, Index);
template void add_into(double*, const double*, Index);

}  // namespace loglik::LOGLIK_ISA
