// float16 and bfloat16 to and from float, on vectors. Narrowing rounds to nearest even.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

using Halves = VectorOf<uint16_t, kLanes<float>>::Type;
using Words = Vec<uint32_t>;

LOGLIK_INLINE Words to_words(Halves halves) {
#if defined(__AVX512F__)
  return (Words)_mm512_maskz_cvtepu16_epi32(0xffff, (__m256i)halves);
#elif defined(__AVX2__)
  return (Words)_mm256_cvtepu16_epi32((__m128i)halves);
#else
  return __builtin_convertvector(halves, Words);
#endif
}

LOGLIK_INLINE Vec<float> from_bfloat16(Halves halves) { return (Vec<float>)(to_words(halves) << 16); }

LOGLIK_INLINE Halves to_bfloat16(Vec<float> value) {
  const Words bits = (Words)value;
  const Words rounded = value == value ? bits + 0x7fff + (bits >> 16 & 1) : bits | 0x400000;
  return __builtin_convertvector(rounded >> 16, Halves);
}

LOGLIK_INLINE Vec<float> from_float16(Halves halves) {
#if defined(__AVX512F__)
  return _mm512_maskz_cvtph_ps(0xffff, (__m256i)halves);
#elif defined(__AVX2__)
  return _mm256_cvtph_ps((__m128i)halves);
#elif defined(__aarch64__)
  return vcvt_f32_f16((float16x4_t)halves);
#else
  const Words bits = to_words(halves);
  const Vec<int32_t> magnitude = (Vec<int32_t>)(bits & 0x7fff);
  const Words normal = (Words)(magnitude << 13) + (112 << 23);
  const Words subnormal = (Words)(__builtin_convertvector(magnitude, Vec<float>) * 0x1p-24f);
  const Words wide = magnitude < 0x400 ? subnormal : magnitude < 0x7c00 ? normal : normal | 0x7f800000;
  return (Vec<float>)(wide | (bits & 0x8000) << 16);
#endif
}

LOGLIK_INLINE Halves to_float16(Vec<float> value) {
#if defined(__AVX512F__)
  return (Halves)_mm512_maskz_cvtps_ph(0xffff, value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__AVX2__)
  return (Halves)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
#elif defined(__aarch64__)
  return (Halves)vcvt_f16_f32(value);
#else
  const Vec<float> magnitude = abs(value);
  const Words bits = (Words)magnitude;
  const Words normal = (bits - (112 << 23) + 0xfff + (bits >> 13 & 1)) >> 13;
  // Floats near one half are 2⁻²⁴ apart, as subnormal float16s are, so the addition does the rounding.
  const Words subnormal = (Words)(magnitude + 0.5f) - (Words)splat(0.5f);
  const Words special = magnitude == magnitude ? Words{} + 0x7c00 : Words{} + 0x7e00;
  const Words narrow = magnitude < 0x1p-14f ? subnormal : magnitude < 65536.f ? normal : special;
  return __builtin_convertvector(narrow | ((Words)value >> 16 & 0x8000), Halves);
#endif
}

}  // namespace loglik::LOGLIK_ISA
