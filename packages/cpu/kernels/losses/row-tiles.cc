#include "row-tiles.h"

#include "../common/stream.h"
#include "../common/transpose.h"
#include "softcap.h"

namespace loglik::LOGLIK_ISA {
namespace {

using Form = RowTiling::Form;

// Calls body(offset, place, length) for each run of neighbours that one class has among the positions.
template <class T, class Body>
LOGLIK_INLINE void for_runs(const ClassLayout& layout, Index position, Index count, const Slab<T>& slab,
                            Body body) {
  const Index inner = layout.inner, classes = slab.count, stride = slab.stride;
  for (Index done = 0, length; done < count; done += length) {
    length = min(count - done, inner - (position + done) % inner);
    const Index offset = layout.offset(position + done) + slab.begin * inner;
    for (Index c = 0; c < classes; c++) body(offset + c * inner, c * stride + done, length);
  }
}

// In elements. A tile that fits was fetched during the arithmetic of the one before.
Index prefetch_distance(const RowTiling& tiling) {
  return tiling.is_resident() ? 0 : 12 * tiling.layout.inner;
}

// Where the transposed form keeps its block `i`, a multiple of the lanes: each group has `block` rows of its
// own.
template <class T>
Vec<T>* transposed_at(T* buffer, Index i, Index block) {
  const Index vector = i / kLanes<T>;
  return reinterpret_cast<Vec<T>*>(buffer) + vector / kGroupVectors * kGroupVectors * block +
         vector % kGroupVectors;
}

}  // namespace

RowTiling::RowTiling(const Context& context, const ClassLayout& layout, const RowOperands& operands,
                     Dtype compute, double softcap)
    : layout(layout), operands(operands), softcap(softcap), slab_classes(layout.classes) {
  const Index classes = layout.classes, inner = layout.inner;
  const Index element = size_of(compute), lanes = kGroupVectors * kVectorBytes / element;
  const Index tile = Index(context.tuning().tile_bytes) / element;
  // Staging a row again would cap it again, which costs more than the cache saves.
  const bool is_capped = softcap != 0;
  const Index capacity = max((is_capped && inner == 1 ? 256 : 64) * tile, layout.size() / 256);
  const bool is_converted =
      operands.first.dtype != compute || (operands.second && operands.second.dtype != compute);
  buffers = (operands.second ? 2 : 1) + is_capped;

  // Only whole lines gain, and only those that reading the input has not already fetched.
  const Typed out = operands.out;
  const bool may_stream = kCanStream && out && out.dtype == compute && out.memory != operands.first.memory &&
                          uintptr_t(out.memory) % kCacheLine == 0 &&
                          double(layout.size()) * element >= context.tuning().stream_bytes;

  // Short runs can be transposed if whole blocks fit. Failing that, one position at a time wastes least.
  const bool has_runs = inner >= 8,
             fits = classes * inner <= capacity / lanes && 4 * (layout.positions / inner) >= lanes;
  if (!has_runs &&
      (!fits || (inner == 1 && classes >= context.tuning().row_vectors * kVectorBytes / element))) {
    form = Form::kAlong;
    tile_positions = max<Index>(inner, min(kLabelTile, tile / classes));
    const bool is_staged = is_converted || is_capped || inner > 1;
    if (is_staged) slab_classes = min(classes, capacity);
    buffer_size = is_staged ? slab_classes : 0;
  } else if (!has_runs) {
    form = Form::kTransposed;
    tile_positions = max<Index>(1, min(kLabelTile, tile / classes) / (lanes * inner)) * lanes * inner;
    buffer_size = tile_positions * classes + lanes * kVectorBytes / element;
    is_streamed = may_stream;
    buffers += is_converted || is_streamed;
  } else {
    form = Form::kRuns;
    // Memory streams poorly in runs of a line or two, so a tile may outgrow the first cache to lengthen them.
    const Index wanted =
        max(tile / classes, min(512 / element, min(capacity / 2 / classes, layout.positions / 64)));
    tile_positions = max<Index>(1, min(kLabelTile, wanted) / lanes) * lanes;
    slab_classes = min(classes, max<Index>(1, capacity / tile_positions));
    buffer_size = tile_positions * slab_classes;
    is_streamed = may_stream && inner * element % kCacheLine == 0;
  }
  buffer_size = round_up(buffer_size, kCacheLine);

  schedule = context.schedule(divide_up(layout.positions, tile_positions),
                              0.6 * layout.size() + 4.0 * layout.positions);
  const Index affordable = max<Index>(1 << 22, layout.size() / 24) / max<Index>(1, buffers * buffer_size);
  schedule.workers = int(max<Index>(1, min<Index>(schedule.workers, affordable)));
}

template <class T>
const T* RowStage<T>::fetch_operand(Typed from, T* buffer, Index position, Index count,
                                    const Slab<T>& slab) const {
  const ClassLayout& layout = tiling_.layout;
  if (tiling_.form == Form::kAlong) {
    const Index inner = layout.inner, offset = layout.offset(position) + slab.begin * inner;
    if (inner == 1) return read(from, offset, slab.count, buffer);
    const bool is_direct = from.dtype == kDtypeOf<T>;
    for (Index c = 0; c < slab.count; c++)
      buffer[c] = is_direct ? from.as<T>()[offset + c * inner] : T(read_number(from, offset + c * inner));
  } else if (tiling_.form == Form::kTransposed) {
    const Index block = layout.classes * layout.inner, blocks = count / layout.inner;
    const T* source = read(from, position * layout.classes, blocks * block, spare_buffer());
    for (Index i = 0; i < blocks; i += kLanes<T>) {
      rows_to_lanes(transposed_at(buffer, i, block), kGroupVectors, source + i * block, block,
                    min<Index>(kLanes<T>, blocks - i), block, (blocks - i) * block);
    }
  } else if (from.dtype == kDtypeOf<T>) {
    const Index distance = prefetch_distance(tiling_);
    for_runs(layout, position, count, slab, [&](Index offset, Index place, Index length) LOGLIK_LAMBDA {
      if (distance) Vectors<T, kGroupVectors>{offset}.prefetch(from.as<T>(), distance);
      copy(buffer + place, from.as<T>() + offset, length);
    });
  } else {
    for_runs(layout, position, count, slab, [&](Index offset, Index place, Index length) {
      read_into(buffer + place, from, offset, length);
    });
  }
  return buffer;
}

template <class T>
Slab<T> RowStage<T>::fetch(Index position, Index count, Index begin) const {
  const auto& [first, second, out] = tiling_.operands;
  const ClassLayout& layout = tiling_.layout;
  Slab<T> slab{nullptr, nullptr, buffer_, begin, min(tiling_.slab_classes, layout.classes - begin), 1};
  if (tiling_.form == Form::kAlong) {
    if (layout.inner == 1) slab.out = destination(out, position * layout.classes + begin, buffer_);
  } else {
    slab.stride =
        tiling_.form == Form::kRuns ? tiling_.tile_positions : layout.inner * kGroupVectors * kLanes<T>;
  }
  slab.first = fetch_operand(first, buffer_, position, count, slab);
  slab.second =
      second ? fetch_operand(second, buffer_ + tiling_.buffer_size, position, count, slab) : slab.first;
  if (tiling_.softcap != 0) {
    T* capped = buffer_ + (second ? 2 : 1) * tiling_.buffer_size;
    cap_logits(capped, slab.first, extent(slab), T(tiling_.softcap));
    slab.first = capped;
  }
  return slab;
}

template <class T>
void RowStage<T>::deliver(Index position, Index count, const Slab<T>& slab) const {
  const Typed out = tiling_.operands.out;
  const ClassLayout& layout = tiling_.layout;
  if (tiling_.softcap != 0) uncap_gradient(slab.out, slab.first, extent(slab), T(tiling_.softcap));
  if (tiling_.form == Form::kAlong) {
    const Index inner = layout.inner, offset = layout.offset(position) + slab.begin * inner;
    if (inner == 1) return commit(out, offset, slab.out, slab.count);
    const bool is_direct = out.dtype == kDtypeOf<T>;
    for (Index c = 0; c < slab.count; c++) {
      is_direct ? void(out.as<T>()[offset + c * inner] = slab.out[c])
                : write_from(out, offset + c * inner, slab.out + c, 1);
    }
  } else if (tiling_.form == Form::kTransposed) {
    const Index block = layout.classes * layout.inner, blocks = count / layout.inner;
    T* target =
        tiling_.is_streamed ? spare_buffer() : destination(out, position * layout.classes, spare_buffer());
    for (Index i = 0; i < blocks; i += kLanes<T>) {
      lanes_to_rows(target + i * block, block, transposed_at(slab.out, i, block), kGroupVectors,
                    min<Index>(kLanes<T>, blocks - i), block, (blocks - i) * block);
    }
    if (!tiling_.is_streamed) return commit(out, position * layout.classes, target, blocks * block);
    stream_bytes(out.at(position * layout.classes), reinterpret_cast<char*>(target),
                 blocks * block * sizeof(T));
  } else if (tiling_.is_streamed) {
    for_runs(layout, position, count, slab, [&](Index offset, Index place, Index length) LOGLIK_LAMBDA {
      stream_bytes(out.at(offset), reinterpret_cast<char*>(slab.out + place), length * sizeof(T));
    });
  } else if (out.dtype == kDtypeOf<T>) {
    const Index distance = prefetch_distance(tiling_);
    for_runs(layout, position, count, slab,
             [=, to = out.as<T>(), from = slab.out](Index offset, Index place, Index length) LOGLIK_LAMBDA {
               if (distance) Vectors<T, kGroupVectors>{offset}.prefetch(to, distance);
               copy(to + offset, from + place, length);
             });
  } else {
    for_runs(layout, position, count, slab, [&](Index offset, Index place, Index length) {
      write_from(out, offset, slab.out + place, length);
    });
  }
}

template class RowStage<float>;
template class RowStage<double>;

}  // namespace loglik::LOGLIK_ISA
