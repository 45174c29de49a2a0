#include "common/typed.cuh"

struct Convert {
  Typed from, to;
  Index size;
  // The source is real and the result complex.
  Index addsImaginary;
};

template <class To>
DEVICE To saturate(Index value) {
  constexpr Index kLeast = sizeof(To) == 1 ? 0 : -(1ll << 31),
                  kGreatest = sizeof(To) == 1 ? 255 : (1ll << 31) - 1;
  return To(sizeof(To) == 8 ? value : least(greatest(value, kLeast), kGreatest));
}

template <class To, class From>
DEVICE To converted(From value) {
  if constexpr (!std::is_integral_v<To>)
    return narrow<To>(std::conditional_t<std::is_integral_v<From>, double, From>(value));
  else if constexpr (std::is_integral_v<From>)
    return saturate<To>(value);
  else
    return isnan(value) ? To(0) : saturate<To>(__double2ll_rz(value));
}

DEVICE void convert(const Convert& p) {
  p.from.visit([&](auto* from) {
    p.to.visit([&](auto* to) {
      using To = std::remove_pointer_t<decltype(to)>;
#pragma unroll 1
      for (Index i = gridThread(); i < p.size; i += gridThreads()) {
        to[i << p.addsImaginary] = converted<To>(widen(from[i]));
        if (p.addsImaginary) to[2 * i + 1] = To{};
      }
    });
  });
}

KERNEL(convert_any, 256, 8, Convert, convert)
