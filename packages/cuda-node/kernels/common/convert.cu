#include "typed.cuh"

// @arguments
struct ConvertArguments {
  Typed from, to;
  Index size;
  // The source is real and the result complex.
  bool addsImaginary;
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

DEVICE void convert(const ConvertArguments& args) {
  args.from.visit([&](auto* from) {
    args.to.visit([&](auto* to) {
      using To = std::remove_pointer_t<decltype(to)>;
#pragma unroll 1
      for (Index i = gridThread(); i < args.size; i += gridThreads()) {
        to[i << args.addsImaginary] = converted<To>(widen(from[i]));
        if (args.addsImaginary) to[2 * i + 1] = To{};
      }
    });
  });
}

// @kernels ConvertArguments: convert
KERNEL(convert_any, 256, 8, ConvertArguments, convert)
