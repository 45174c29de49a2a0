#include "convert.h"

#include "half.h"

namespace loglik::LOGLIK_ISA {
namespace {

// to = map(from), `kCount` elements at a time.
template <int kCount, class To, class From, class Map>
LOGLIK_INLINE void map_elements(To* to, const From* from, Index count, Map map) {
  using In = VectorOf<From, kCount>;
  Index i = 0;
  for (; i + kCount <= count; i += kCount) {
    *reinterpret_cast<typename VectorOf<To, kCount>::Unaligned*>(to + i) =
        map(*reinterpret_cast<const typename In::Unaligned*>(from + i));
  }
  if (i == count) return;
  typename In::Type rest{};
  for (Index lane = 0; lane < count - i; lane++) rest[lane] = from[i + lane];
  const auto mapped = map(rest);
  for (Index lane = 0; lane < count - i; lane++) to[i + lane] = mapped[lane];
}

template <class To, class From>
void cast_elements(To* to, const From* from, Index count) {
  constexpr int kCount = min(kLanes<To>, kLanes<From>);
  map_elements<kCount>(to, from, count, [](typename VectorOf<From, kCount>::Type value) LOGLIK_LAMBDA {
    return __builtin_convertvector(value, typename VectorOf<To, kCount>::Type);
  });
}

void widen_halves(float* to, Typed from, Index offset, Index count) {
  const uint16_t* halves = from.as<uint16_t>() + offset;
  if (from.dtype == Dtype::kFloat16) {
    map_elements<kLanes<float>>(to, halves, count, [](Halves h) LOGLIK_LAMBDA { return from_float16(h); });
  } else {
    map_elements<kLanes<float>>(to, halves, count, [](Halves h) LOGLIK_LAMBDA { return from_bfloat16(h); });
  }
}

void widen_halves(double* to, Typed from, Index offset, Index count) {
  float buffer[kTile<double>];
  for (Index i = 0; i < count; i += kTile<double>) {
    const Index length = min(kTile<double>, count - i);
    widen_halves(buffer, from, offset + i, length);
    cast_elements(to + i, buffer, length);
  }
}

template <class T>
void read_any(T* to, Typed from, Index offset, Index count) {
  switch (from.dtype) {
    case Dtype::kFloat32:
      return cast_elements(to, from.as<float>() + offset, count);
    case Dtype::kFloat64: {
      // An operand is checked after this, so a tiny negative number must not become 0.
      [[maybe_unused]] KeepTinyResults<T> keep;
      return cast_elements(to, from.as<double>() + offset, count);
    }
    case Dtype::kUint8:
      return map_elements<kLanes<T>>(to, from.as<uint8_t>() + offset, count, [](auto bytes) LOGLIK_LAMBDA {
        using Shorts = typename VectorOf<int16_t, kLanes<T>>::Type;
        using Ints = typename VectorOf<int32_t, kLanes<T>>::Type;
        return __builtin_convertvector(__builtin_convertvector(__builtin_convertvector(bytes, Shorts), Ints),
                                       Vec<T>);
      });
    case Dtype::kInt32:
      return cast_elements(to, from.as<int32_t>() + offset, count);
    case Dtype::kInt64:
      return cast_elements(to, from.as<int64_t>() + offset, count);
    default:
      return widen_halves(to, from, offset, count);
  }
}

// An inexact result gets an odd last bit, so that rounding it again to 16 bits is the same as rounding once.
float round_to_odd(double value) {
  const float nearest = float(value);
  if (nearest == value || value != value) return nearest;
  const bool overshot = __builtin_fabs(nearest) > __builtin_fabs(value);
  return bit_cast<float>((bit_cast<uint32_t>(nearest) - overshot) | 1);
}

// Folds the bits that a double cannot hold into one that it can, for the same reason.
double round_to_odd(int64_t value) {
  constexpr int64_t kExact = int64_t(1) << 53;
  if (-kExact <= value && value <= kExact) return double(value);
  return double((value & ~int64_t(0x7ff)) | (value & 0x7ff ? 0x800 : 0));
}

template <class To>
void truncate(To* to, const double* from, Index count, To lowest, To highest) {
  for (Index i = 0; i < count; i++) {
    const double value = from[i];
    to[i] = value >= double(highest) ? highest
            : value > double(lowest) ? To(value)
            : value == value         ? lowest
                                     : 0;
  }
}

void convert_to_half(Typed to, Index to_offset, Typed from, Index offset, Index count) {
  float buffer[kTile<double>];
  if (from.dtype == Dtype::kFloat32) return write_from(to, to_offset, from.as<float>() + offset, count);
  double wide[kTile<double>];
  const double* values = read(from, offset, count, wide);
  for (Index i = 0; i < count; i++) {
    buffer[i] =
        round_to_odd(from.dtype == Dtype::kInt64 ? round_to_odd(from.as<int64_t>()[offset + i]) : values[i]);
  }
  write_from(to, to_offset, buffer, count);
}

template <class T>
void convert_to_complex(T* to, Typed from, Index offset, Index count) {
  T buffer[kTile<double>];
  const T* values = read(from, offset, count, buffer);
  for (Index i = 0; i < count; i++) to[2 * i] = values[i], to[2 * i + 1] = 0;
}

void convert_tile(Typed to, Typed from, Index offset, Index count) {
  double buffer[kTile<double>];
  const auto wide = [&] { return read(from, offset, count, buffer); };
  switch (to.dtype) {
    case Dtype::kFloat32:
      return read_into(to.as<float>() + offset, from, offset, count);
    case Dtype::kFloat64:
      return read_into(to.as<double>() + offset, from, offset, count);
    case Dtype::kComplex64:
      return convert_to_complex(to.as<float>() + 2 * offset, from, offset, count);
    case Dtype::kComplex128:
      return convert_to_complex(to.as<double>() + 2 * offset, from, offset, count);
    case Dtype::kUint8:
      return truncate<uint8_t>(to.as<uint8_t>() + offset, wide(), count, 0, UINT8_MAX);
    case Dtype::kInt32:
      return truncate<int32_t>(to.as<int32_t>() + offset, wide(), count, INT32_MIN, INT32_MAX);
    case Dtype::kInt64:
      return truncate<int64_t>(to.as<int64_t>() + offset, wide(), count, INT64_MIN, INT64_MAX);
    default:
      return convert_to_half(to, offset, from, offset, count);
  }
}

}  // namespace

void read_into(float* to, Typed from, Index offset, Index count) { read_any(to, from, offset, count); }
void read_into(double* to, Typed from, Index offset, Index count) { read_any(to, from, offset, count); }

void write_from(Typed to, Index offset, const float* from, Index count) {
  if (to.dtype == Dtype::kFloat32) return copy(to.as<float>() + offset, from, count);
  uint16_t* halves = to.as<uint16_t>() + offset;
  if (to.dtype == Dtype::kFloat16) {
    map_elements<kLanes<float>>(halves, from, count,
                                [](Vec<float> v) LOGLIK_LAMBDA { return to_float16(v); });
  } else {
    map_elements<kLanes<float>>(halves, from, count,
                                [](Vec<float> v) LOGLIK_LAMBDA { return to_bfloat16(v); });
  }
}

void write_from(Typed to, Index offset, const double* from, Index count) {
  if (to.dtype == Dtype::kFloat64) return copy(to.as<double>() + offset, from, count);
  float buffer[kTile<float>];
  for (Index i = 0; i < count; i += kTile<float>) {
    const Index length = min(kTile<float>, count - i);
    cast_elements(buffer, from + i, length);
    write_from(to, offset + i, buffer, length);
  }
}

double read_number(Typed from, Index offset) {
  switch (from.dtype) {
    case Dtype::kFloat32:
      return from.as<float>()[offset];
    case Dtype::kFloat64:
      return from.as<double>()[offset];
    case Dtype::kFloat16:
      return from_float16(Halves{from.as<uint16_t>()[offset]})[0];
    case Dtype::kBfloat16:
      return from_bfloat16(Halves{from.as<uint16_t>()[offset]})[0];
    default:
      double value;
      read_into(&value, from, offset, 1);
      return value;
  }
}

// @arguments
struct Convert {
  Index size;
  Typed from, to;
};

// @kernels Convert: convert
void convert(Context& context, const Convert& plan) {
  Index size = plan.size;
  Typed from = plan.from, to = plan.to;
  if (from.dtype == Dtype::kComplex64 || from.dtype == Dtype::kComplex128) {
    size *= 2;
    from.dtype = from.dtype == Dtype::kComplex64 ? Dtype::kFloat32 : Dtype::kFloat64;
    to.dtype = to.dtype == Dtype::kComplex64 ? Dtype::kFloat32 : Dtype::kFloat64;
  }
  context.for_ranges(context.schedule(size, 0.4 * size), [&](Index begin, Index end, int) {
    if (from.dtype == to.dtype) {
      __builtin_memmove(to.at(begin), from.at(begin), (end - begin) * size_of(to.dtype));
      return;
    }
    for (Index i = begin, count; i < end; i += count)
      convert_tile(to, from, i, count = min(kTile<double>, end - i));
  });
}

}  // namespace loglik::LOGLIK_ISA
