// Copies of an operand, in the layouts that the fast products need.
#include "../common/real.cuh"

// @arguments
struct AlignLinesArguments {
  const uint16_t* input;
  uint16_t* copy;
  Index matrices, lines, length;
  Index batchStride, lineStride;
};

// A thread fills 16 bytes of a 16-bit `copy`, whose lines are padded with zeros to whole packs.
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

// @arguments
struct TransposeLinesArguments {
  const float* input;
  // [matrices, length, copyStride].
  float* copy;
  Index lines, length;
  Index batchStride, lineStride, copyStride;
};

// A block turns a square of 32.
DEVICE void transposeLines(const TransposeLinesArguments& args) {
  __shared__ float square[32][33];
  const unsigned across = divideUp<Index>(args.length, 32), down = divideUp<Index>(args.lines, 32);
  const Index matrix = blockIdx.x / across / down, line = Index(blockIdx.x / across % down) * 32,
              element = Index(blockIdx.x % across) * 32;
  const int lane = laneIndex();
#pragma unroll
  for (int step = 0; step < 32; step += 4) {
    const int i = step + warpIndex();
    const bool exists = line + i < args.lines && element + lane < args.length;
    square[i][lane] =
        exists ? args.input[matrix * args.batchStride + (line + i) * args.lineStride + element + lane] : 0;
  }
  __syncthreads();
  for (int i = warpIndex(); i < 32 && element + i < args.length && line + lane < args.copyStride; i += 4)
    args.copy[(matrix * args.length + element + i) * args.copyStride + line + lane] = square[lane][i];
}

// @kernels TransposeLinesArguments: transposeLines
KERNEL(transposeLines_float32, 128, 16, TransposeLinesArguments, transposeLines)
