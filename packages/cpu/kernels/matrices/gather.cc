#include "../common/axes.h"
#include "../common/convert.h"
#include "../common/loop.h"
#include "../common/sum.h"

namespace loglik::LOGLIK_ISA {
namespace {

// In real numbers: a complex one is two of them.
Axes read_axes(Context& context, Index parts) {
  Axes axes;
  for (Index count = context.count(); count > 0; count--) {
    const Index size = context.count();
    axes.add(size, context.count() * parts);
  }
  return axes;
}

template <class T>
void copy_elements(T* to, const T* from, const Axes& axes, Index first, Index count) {
  const Index stride = axes.last_stride();
  axes.for_runs(first, count, [&](Index done, Index offset, Index length) LOGLIK_LAMBDA {
    if (stride == 1) return copy(to + done, from + offset, length);
    for (Index i = 0; i < length; i++) __builtin_memcpy(to + done + i, from + offset + i * stride, sizeof(T));
  });
}

template <class T>
void sum_elements(T* to, const T* from, const Axes& axes, const Axes& summed, Index first, Index count) {
  alignas(kCacheLine) T sums[kTile<T>], terms[kTile<T>];
  Sum<Vec<T>> totals[kTile<T> / kLanes<T>];
  const Index vectors = divide_up(count, kLanes<T>), total = summed.size(), stride = summed.last_stride();
  const Index start = axes.offset(first);
  const bool is_dense = axes.last_stride() == 1 && first % axes.last_size() + count <= axes.last_size();
  for (Index v = 0; v < vectors; v++) totals[v] = {};
  for (Index done = 0; done < total; done += kPlainTerms) {
    fill(sums, vectors * kLanes<T>, T(0));
    summed.for_runs(done, min(kPlainTerms, total - done), [&](Index, Index offset, Index length) {
      for (Index i = 0; i < length; i++, offset += stride) {
        if (!is_dense) copy_elements(terms, from + offset, axes, first, count);
        const T* term = is_dense ? from + offset + start : terms;
        for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA {
          store(sums + at.index, load(sums + at.index) + at.get(term));
        });
      }
    });
    for (Index v = 0; v < vectors; v++) totals[v].add(load(sums + v * kLanes<T>));
  }
  for_vectors<T>(count, [&](auto at) LOGLIK_LAMBDA { at.put(to, totals[at.index / kLanes<T>].value()); });
}

template <class T>
void run_gather(const Context& context, T* out, const T* input, const Axes& axes, const Axes& summed) {
  const Index size = axes.size(), terms = summed.size();
  // Short tiles let a few long sums spread over the threads.
  const Index step = terms > 1 ? max<Index>(64, min(kTile<T>, size / 16 / 64 * 64)) : kTile<T>;
  context.for_ranges(context.schedule(divide_up(size, step), 0.5 * size * terms),
                     [&](Index begin, Index end, int) {
                       for (Index first = begin * step; first < min(size, end * step); first += step) {
                         const Index count = min(step, size - first);
                         summed.count ? sum_elements(out + first, input, axes, summed, first, count)
                                      : copy_elements(out + first, input, axes, first, count);
                       }
                     });
}

void sum_integers(uint32_t* out, const uint32_t* input, const Axes& axes, const Axes& summed) {
  for (Index i = 0, size = axes.size(), terms = summed.size(); i < size; i++) {
    out[i] = 0;
    for (Index term = 0; term < terms; term++) out[i] += input[axes.offset(i) + summed.offset(term)];
  }
}

}  // namespace

void gather(Context& context) {
  const Dtype dtype = context.choice<Dtype>();
  const Index parts = dtype == Dtype::kComplex64 || dtype == Dtype::kComplex128 ? 2 : 1;
  Axes axes = read_axes(context, parts);
  axes.add(parts, 1);
  const Axes summed = read_axes(context, parts);
  const Array input = context.array(dtype), out = context.array(dtype);
  if (dtype == Dtype::kInt32 && summed.count)
    return sum_integers(out.as<uint32_t>(), input.as<uint32_t>(), axes, summed);
  if (size_of(dtype) == 8 * parts)
    return run_gather(context, out.as<double>(), input.as<double>(), axes, summed);
  run_gather(context, out.as<float>(), input.as<float>(), axes, summed);
}

}  // namespace loglik::LOGLIK_ISA
