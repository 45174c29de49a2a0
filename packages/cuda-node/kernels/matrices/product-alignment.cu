// Copies a 16-bit operand so that each line starts at a multiple of 16 bytes, as the fast products need.
#include "../common/real.cuh"

// @arguments
struct AlignLinesArguments {
  const uint16_t* input;
  uint16_t* copy;
  Index matrices, lines, length;
  Index batchStride, lineStride;
};

// A thread fills 16 bytes of `copy`, whose lines are padded with zeros to whole packs.
DEVICE void alignLines(const AlignLinesArguments& args) {
  const uint64_t packs = divideUp<Index>(args.length, 8), pack = gridThread();
  const uint64_t outLine = pack / packs, matrix = outLine / args.lines;
  if (matrix >= args.matrices) return;
  const Index first = (pack - outLine * packs) * 8;
  const uint16_t* const from =
      args.input + matrix * args.batchStride + (outLine - matrix * args.lines) * args.lineStride + first;
  const int count = clampCount(args.length - first, 8);
  Run<uint16_t, 8> run;
#pragma unroll
  for (int i = 0; i < 8; i++) run.at[i] = i < count ? from[i] : 0;
  reinterpret_cast<Run<uint16_t, 8>*>(args.copy)[pack] = run;
}

// @kernels AlignLinesArguments: alignLines
KERNEL(alignLines_uint16, 256, 8, AlignLinesArguments, alignLines)
