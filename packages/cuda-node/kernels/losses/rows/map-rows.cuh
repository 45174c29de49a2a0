// What an op inherits if it takes the rows of one or two operands, with no labels and no loss. `mapRows` of
// src/ops/row-reduction.ts launches it.
#pragma once

#include "../row-reduction.cuh"

// @arguments
template <class In, class Out>
struct MapRowsArguments {
  RowLayout layout;
  const In* input;
  const In* extra;
  Out* out;
};

// What the Row of such an op inherits.
struct UnlabelledRow {
  static constexpr int picked = -1;
  static constexpr bool isConstant = false;
};

template <class OpRow, class In, class Out = In, bool HasExtra = false>
struct MapRows : RowOpDefaults<Out> {
  using Row = OpRow;
  using Input = In;
  using Arguments = MapRowsArguments<In, Out>;
  static constexpr bool kHasExtra = HasExtra;
  const Arguments& args;

  DEVICE explicit MapRows(const Arguments& arguments) : args(arguments) {}
  DEVICE const In* input() const { return args.input; }
  DEVICE Out* out() const { return args.out; }
  DEVICE Row begin(Index) const { return {}; }
  DEVICE void stageExtra(Out* to, Index at) const {
    if constexpr (HasExtra) stagePack(to, args.extra + at);
  }
  DEVICE Out loadExtra(Index at) const {
    if constexpr (HasExtra)
      return args.extra[at];
    else
      return {};
  }
};

// The kernels of an Op<In, Out> for each dtype, and from each of 16 bits to float32.
#define WIDENING_ROW_KERNELS(name, Op)                   \
  ROW_KERNELS(name, float16, Op<Float16, Float16>)       \
  ROW_KERNELS(name, bfloat16, Op<Bfloat16, Bfloat16>)    \
  ROW_KERNELS(name, float32, Op<float, float>)           \
  ROW_KERNELS(name, float64, Op<double, double>)         \
  ROW_KERNELS(name, float16_widened, Op<Float16, float>) \
  ROW_KERNELS(name, bfloat16_widened, Op<Bfloat16, float>)
