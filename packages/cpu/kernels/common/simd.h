// Vectors of the width that this file is compiled for. The kernels use no library: WebAssembly has none, and
// the linker could share an inline function of one between instruction sets.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__SSE2__)
#include <emmintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#include "../abi.h"

#define LOGLIK_INLINE inline __attribute__((always_inline))
#define LOGLIK_LAMBDA __attribute__((always_inline))
#define LOGLIK_NOINLINE __attribute__((noinline))
#define LOGLIK_UNROLL _Pragma("GCC unroll 16")
#define LOGLIK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

namespace loglik::LOGLIK_ISA {

#if defined(__AVX512F__)
constexpr int kVectorBytes = 64, kRegisters = 32;
#elif defined(__AVX2__)
constexpr int kVectorBytes = 32, kRegisters = 16;
#elif defined(__aarch64__)
constexpr int kVectorBytes = 16, kRegisters = 32;
#else
constexpr int kVectorBytes = 16, kRegisters = 16;
#endif

constexpr bool kHasFma = kVectorBytes > 16 || kRegisters > 16;
#if defined(__SSE2__)
constexpr bool kCanStream = true;
#else
constexpr bool kCanStream = false;
#endif
constexpr int kCacheLine = 64;

template <class T, int kCount>
struct VectorOf {
  typedef T Type __attribute__((vector_size(kCount * sizeof(T))));
  typedef T Unaligned __attribute__((vector_size(kCount * sizeof(T)), aligned(1), may_alias));
};

template <class T>
constexpr int kLanes = kVectorBytes / sizeof(T);
template <class T>
using Vec = typename VectorOf<T, kLanes<T>>::Type;
// A comparison's result: signed integers as wide as T.
template <class T>
using Mask = decltype(Vec<T>{} < Vec<T>{});
template <class V>
struct Lane {
  using Type = decltype(+V{}[0]);
};
template <class V>
using LaneOf = typename Lane<V>::Type;

template <class T>
constexpr bool kIsFloat = sizeof(T) == 4;
template <class T>
constexpr T kInfinity = T(__builtin_inf());
template <class T>
constexpr T kLargest = kIsFloat<T> ? T(__FLT_MAX__) : T(__DBL_MAX__);
template <class T>
constexpr T kSmallestNormal = kIsFloat<T> ? T(__FLT_MIN__) : T(__DBL_MIN__);
template <class T>
constexpr T kNaN = T(__builtin_nan(""));

template <class A, class B>
constexpr bool kSame = false;
template <class A>
constexpr bool kSame<A, A> = true;

template <int kValue>
struct Constant {
  constexpr operator int() const { return kValue; }
};

template <int... kValues>
struct Constants {};

template <int kCount, int... kValues>
struct CountUp : CountUp<kCount - 1, kCount - 1, kValues...> {};
template <int... kValues>
struct CountUp<0, kValues...> : Constants<kValues...> {};

template <class Body, int... kValues>
LOGLIK_INLINE void for_constants(Constants<kValues...>, [[maybe_unused]] Body& body) {
  (body(Constant<kValues>{}), ...);
}

// Calls body(Constant<i>{}) for each i below the count. Arrays indexed so are sure to live in registers.
template <int kCount, class Body>
LOGLIK_INLINE void unrolled(Body body) {
  for_constants(CountUp<kCount>{}, body);
}

// With a NaN on either side these give `b`, which is what one x86 or WebAssembly instruction does.
template <class T>
LOGLIK_INLINE constexpr T min(T a, T b) {
  return a < b ? a : b;
}
template <class T>
LOGLIK_INLINE constexpr T max(T a, T b) {
  return a > b ? a : b;
}

// GCC compares and blends instead, when one side is a constant.
#if defined(__AVX512F__)
LOGLIK_INLINE Vec<float> max(Vec<float> a, Vec<float> b) { return _mm512_maskz_max_ps(0xffff, a, b); }
LOGLIK_INLINE Vec<double> max(Vec<double> a, Vec<double> b) { return _mm512_maskz_max_pd(0xff, a, b); }
LOGLIK_INLINE Vec<float> min(Vec<float> a, Vec<float> b) { return _mm512_maskz_min_ps(0xffff, a, b); }
LOGLIK_INLINE Vec<double> min(Vec<double> a, Vec<double> b) { return _mm512_maskz_min_pd(0xff, a, b); }
#elif defined(__AVX2__)
LOGLIK_INLINE Vec<float> max(Vec<float> a, Vec<float> b) { return _mm256_max_ps(a, b); }
LOGLIK_INLINE Vec<double> max(Vec<double> a, Vec<double> b) { return _mm256_max_pd(a, b); }
LOGLIK_INLINE Vec<float> min(Vec<float> a, Vec<float> b) { return _mm256_min_ps(a, b); }
LOGLIK_INLINE Vec<double> min(Vec<double> a, Vec<double> b) { return _mm256_min_pd(a, b); }
#elif defined(__SSE2__)
LOGLIK_INLINE Vec<float> max(Vec<float> a, Vec<float> b) { return _mm_max_ps(a, b); }
LOGLIK_INLINE Vec<double> max(Vec<double> a, Vec<double> b) { return _mm_max_pd(a, b); }
LOGLIK_INLINE Vec<float> min(Vec<float> a, Vec<float> b) { return _mm_min_ps(a, b); }
LOGLIK_INLINE Vec<double> min(Vec<double> a, Vec<double> b) { return _mm_min_pd(a, b); }
#endif

LOGLIK_INLINE bool is_finite(double value) { return __builtin_fabs(value) < kInfinity<double>; }

constexpr Index divide_up(Index a, Index b) { return a / b + (a % b != 0); }
constexpr Index round_up(Index a, Index b) { return divide_up(a, b) * b; }

template <class To, class From>
LOGLIK_INLINE To bit_cast(From from) {
  return __builtin_bit_cast(To, from);
}

template <class T>
LOGLIK_INLINE Vec<T> splat(T value) {
  return value - Vec<T>{};
}

template <class T>
LOGLIK_INLINE Vec<T> load(const T* from) {
  return *reinterpret_cast<const typename VectorOf<T, kLanes<T>>::Unaligned*>(from);
}

template <class T>
LOGLIK_INLINE void store(T* to, Vec<T> value) {
  *reinterpret_cast<typename VectorOf<T, kLanes<T>>::Unaligned*>(to) = value;
}

// Stores past the caches, to an aligned address. `finish_streaming` makes such stores visible.
LOGLIK_INLINE void stream(int32_t* to, Vec<int32_t> value) {
#if defined(__AVX512F__)
  _mm512_stream_si512(reinterpret_cast<__m512i*>(to), (__m512i)value);
#elif defined(__AVX2__)
  _mm256_stream_si256(reinterpret_cast<__m256i*>(to), (__m256i)value);
#elif defined(__SSE2__)
  _mm_stream_si128(reinterpret_cast<__m128i*>(to), (__m128i)value);
#else
  store(to, value);
#endif
}

LOGLIK_INLINE void finish_streaming() {
#if defined(__SSE2__)
  _mm_sfence();
#endif
}

// The address is an integer because it may lie outside every object.
LOGLIK_INLINE void prefetch(uintptr_t address) { __builtin_prefetch(reinterpret_cast<void*>(address), 0, 2); }

// The same for an address within an object. WebAssembly has no prefetch, but a load that nothing waits for
// serves.
LOGLIK_INLINE void touch(uintptr_t address) {
#if defined(__wasm__)
  (void)*reinterpret_cast<const volatile char*>(address);
#else
  prefetch(address);
#endif
}

// True in the first `count` lanes, for a count from 0 to all.
template <class T>
LOGLIK_INLINE Mask<T> first_lanes(Index count) {
  static constexpr int32_t kEdge[32] = {-1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1, -1};
  return (Mask<T>)load(kEdge + 16 - count * Index(sizeof(T) / 4));
}

// Reads `count` elements and no more. The other lanes are 0.
template <class T>
LOGLIK_INLINE Vec<T> load_first(const T* from, Index count) {
#if defined(__AVX512F__)
  return (Vec<T>)_mm512_maskz_loadu_ps(__mmask16((1u << (count * sizeof(T) / 4)) - 1), from);
#elif defined(__AVX2__)
  return (Vec<T>)_mm256_maskload_ps(reinterpret_cast<const float*>(from), (__m256i)first_lanes<T>(count));
#else
  Vec<T> value{};
  LOGLIK_UNROLL
  for (int lane = 0; lane < kLanes<T>; lane++) {
    if (lane < count) value[lane] = from[lane];
  }
  return value;
#endif
}

template <class T>
LOGLIK_INLINE void store_first(T* to, Vec<T> value, Index count) {
#if defined(__AVX512F__)
  _mm512_mask_storeu_ps(to, __mmask16((1u << (count * sizeof(T) / 4)) - 1), (__m512)value);
#elif defined(__AVX2__)
  _mm256_maskstore_ps(reinterpret_cast<float*>(to), (__m256i)first_lanes<T>(count), (__m256)value);
#else
  LOGLIK_UNROLL
  for (int lane = 0; lane < kLanes<T>; lane++) {
    if (lane < count) to[lane] = value[lane];
  }
#endif
}

// These two take any positive count.
template <class T>
LOGLIK_INLINE Vec<T> load_up_to(const T* from, Index count) {
  return count >= kLanes<T> ? load(from) : load_first(from, count);
}

template <class T>
LOGLIK_INLINE void store_up_to(T* to, Vec<T> value, Index count) {
  count >= kLanes<T> ? store(to, value) : store_first(to, value, count);
}

// These end on a whole vector that overlaps the one before, since a masked store can be slow.
template <class T>
LOGLIK_INLINE void fill(T* to, Index count, T value) {
  if (count < kLanes<T>) return count > 0 ? store_first(to, splat(value), count) : void();
  for (Index i = 0; i < count - kLanes<T>; i += kLanes<T>) store(to + i, splat(value));
  store(to + count - kLanes<T>, splat(value));
}

template <class T>
LOGLIK_INLINE void copy(T* to, const T* from, Index count) {
  if (count < kLanes<T>) return count > 0 ? store_first(to, load_first(from, count), count) : void();
  for (Index i = 0; i < count - kLanes<T>; i += kLanes<T>) store(to + i, load(from + i));
  store(to + count - kLanes<T>, load(from + count - kLanes<T>));
}

// a · b + c. The compiler is told to fuse nothing else, so that no bit depends on how it arranges a loop.
template <class V>
LOGLIK_INLINE V fma(V a, V b, V c) {
#if defined(__AVX512F__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm512_fmadd_ps(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm512_fmadd_pd(a, b, c);
#elif defined(__AVX2__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm256_fmadd_ps(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm256_fmadd_pd(a, b, c);
#elif defined(__aarch64__)
  if constexpr (kIsFloat<LaneOf<V>>) return vfmaq_f32(c, a, b);
  if constexpr (!kIsFloat<LaneOf<V>>) return vfmaq_f64(c, a, b);
#elif defined(__wasm__)
  // An engine fuses these always or never. src/device/wasm/rewrite.ts spells them out for one that lacks
  // them.
  if constexpr (kIsFloat<LaneOf<V>>) return __builtin_wasm_relaxed_madd_f32x4(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return __builtin_wasm_relaxed_madd_f64x2(a, b, c);
#else
  return a * b + c;
#endif
}

// c - a · b.
template <class V>
LOGLIK_INLINE V fnma(V a, V b, V c) {
#if defined(__AVX512F__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm512_fnmadd_ps(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm512_fnmadd_pd(a, b, c);
#elif defined(__AVX2__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm256_fnmadd_ps(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm256_fnmadd_pd(a, b, c);
#elif defined(__aarch64__)
  return fma(-a, b, c);
#elif defined(__wasm__)
  if constexpr (kIsFloat<LaneOf<V>>) return __builtin_wasm_relaxed_nmadd_f32x4(a, b, c);
  if constexpr (!kIsFloat<LaneOf<V>>) return __builtin_wasm_relaxed_nmadd_f64x2(a, b, c);
#else
  return c - a * b;
#endif
}

template <class V>
LOGLIK_INLINE V sqrt(V value) {
#if defined(__AVX512F__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm512_maskz_sqrt_ps(0xffff, value);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm512_maskz_sqrt_pd(0xff, value);
#elif defined(__AVX2__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm256_sqrt_ps(value);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm256_sqrt_pd(value);
#elif defined(__SSE2__)
  if constexpr (kIsFloat<LaneOf<V>>) return _mm_sqrt_ps(value);
  if constexpr (!kIsFloat<LaneOf<V>>) return _mm_sqrt_pd(value);
#elif defined(__aarch64__)
  if constexpr (kIsFloat<LaneOf<V>>) return vsqrtq_f32(value);
  if constexpr (!kIsFloat<LaneOf<V>>) return vsqrtq_f64(value);
#else
  return __builtin_elementwise_sqrt(value);
#endif
}

template <class V>
LOGLIK_INLINE V abs(V value) {
  using Bits = decltype(value < value);
  return (V)((Bits)value & ~(Bits)(-V{}));
}

// A term with a factor of 0 is skipped, whatever `x` is.
template <class V>
LOGLIK_INLINE V times(V factor, V x) {
  return factor == V{} ? V{} : factor * x;
}

template <class M>
LOGLIK_INLINE bool any(M mask) {
#if defined(__AVX512F__)
  return _mm512_test_epi32_mask((__m512i)mask, (__m512i)mask) != 0;
#elif defined(__AVX2__)
  return _mm256_movemask_ps((__m256)mask) != 0;
#elif defined(__SSE2__)
  return _mm_movemask_ps((__m128)mask) != 0;
#elif defined(__aarch64__)
  return vmaxvq_u32((uint32x4_t)mask) != 0;
#else
  return __builtin_wasm_any_true_v128((Vec<signed char>)mask);
#endif
}

// Sets what becomes of float32 results below 2⁻¹²⁶, for as long as it lives.
template <class T, bool kFlushes>
class TinyResultMode {
#if defined(__SSE2__)
 public:
  TinyResultMode() {
    if constexpr (kIsFloat<T>)
      _mm_setcsr(((saved_ = _mm_getcsr()) & ~_MM_FLUSH_ZERO_ON) | (kFlushes ? _MM_FLUSH_ZERO_ON : 0));
  }
  ~TinyResultMode() {
    if constexpr (kIsFloat<T>) _mm_setcsr(saved_);
  }

 private:
  unsigned saved_ = 0;
#endif
};

// Makes them 0: many x86 processors take 100 cycles for each one. Operands are still read as they are.
template <class T>
using FlushTinyResults = TinyResultMode<T, true>;
template <class T>
using KeepTinyResults = TinyResultMode<T, false>;

}  // namespace loglik::LOGLIK_ISA
