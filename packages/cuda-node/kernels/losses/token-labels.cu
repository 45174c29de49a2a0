#include "../common/fault.cuh"
#include "../common/typed.cuh"
#include "token-labels.cuh"

// @arguments
struct TokenLabelsArguments {
  Typed labels, mask;
  Index positions, length, classes, ignoreIndex;
  int32_t* out;
  Fault* fault;
  bool shift;
};

DEVICE int labelAt(const TokenLabelsArguments& args, Index position) {
  const Index kept = args.mask.memory ? args.mask.integer(position) : 1, source = position + args.shift;
  if (kept < 0) return recordFault(args.fault, position, kept), kFaultyToken;
  if (kept == 0) return kIgnoredToken;
  if (args.shift && (source % args.length == 0 || (args.mask.memory && args.mask.integer(source) == 0)))
    return kIgnoredToken;
  if (!args.labels.memory) return 0;
  const Index label = args.labels.integer(source);
  if (label == args.ignoreIndex) return kIgnoredToken;
  if (label >= 0 && label < args.classes) return label;
  return recordFault(args.fault, args.positions + source, label), kFaultyToken;
}

DEVICE void findLabels(const TokenLabelsArguments& args) {
  for (Index position = gridThread(); position < args.positions; position += gridThreads())
    args.out[position] = labelAt(args, position);
}

// @kernels TokenLabelsArguments: tokenLabels
KERNEL(tokenLabels_any, 256, 4, TokenLabelsArguments, findLabels)
