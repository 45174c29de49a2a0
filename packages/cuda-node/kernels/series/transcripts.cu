// What comes before the lattice, in one launch: the first blocks check an utterance's transcript each, and a
// warp of the others finds a frame's softmax.
#include "../common/fault.cuh"
#include "../losses/rows/row-op.cuh"
#include "transcripts.cuh"

// @arguments
template <class T>
struct ReadTranscriptsArguments {
  Transcripts transcripts;
  // Null without a gradient.
  PairsByClass byClass;
  const T* input;
  Typed labels, inputLengths, targetLengths;
  Index ignoreIndex;
  Fault* fault;
  // These two are filled with -1, if they are given.
  int32_t* path;
  int32_t* spans;
  int32_t transcriptBlocks;
};

template <class T>
DEVICE Index paddedLength(const ReadTranscriptsArguments<T>& args, Index first) {
  __shared__ unsigned long long length;
  if (threadIdx.x == 0) length = 0;
  __syncthreads();
  Index mine = 0;
  for (Index i = threadIdx.x; i < args.transcripts.longest; i += blockDim.x) {
    if (args.labels.integer(first + i) != args.ignoreIndex) mine = i + 1;
  }
  if (mine) atomicMax(&length, mine);
  __syncthreads();
  return length;
}

DEVICE void sortByClass(const int* classOfPair, int length, int* order, int2* runs) {
  for (int pair = threadIdx.x; pair < length; pair += blockDim.x) {
    const int c = classOfPair[pair];
    int lower = 0, equal = 0, earlier = 0;
#pragma unroll 8
    for (int other = 0; other < length; other++) {
      const int d = classOfPair[other];
      lower += d < c, equal += d == c, earlier += d == c && other < pair;
    }
    order[lower + earlier] = pair;
    if (earlier == 0) runs[c] = {lower, lower + equal};
  }
}

template <class T>
DEVICE void readTranscript(const ReadTranscriptsArguments<T>& args, Index index) {
  const Transcripts& all = args.transcripts;
  const Index first = index * all.longest;
  const Index frames = args.inputLengths.memory ? args.inputLengths.integer(index) : all.frames;
  const Index length =
      args.targetLengths.memory ? args.targetLengths.integer(index) : paddedLength(args, first);
  const bool hasBadFrames = frames < 0 || frames > all.frames,
             hasBadLength = length < 0 || length > all.longest;
  if (threadIdx.x == 0 && hasBadFrames) recordFault(args.fault, index, frames);
  if (threadIdx.x == 0 && hasBadLength) recordFault(args.fault, all.batch + index, length);

  int* const classOfPair = all.classOfPair + index * all.pairs;
  bool isFaulty = hasBadFrames || hasBadLength;
  for (Index i = threadIdx.x, end = isFaulty ? 0 : length; i < end; i += blockDim.x) {
    const Index label = args.labels.integer(first + i);
    if (label < 0 || label >= all.classes || label == all.blank || label == args.ignoreIndex)
      isFaulty = true, recordFault(args.fault, 2 * all.batch + first + i, label);
    if (i < all.pairs) classOfPair[i] = label;
  }
  int2* const runs = args.byClass.runs + index * all.classes;
  for (int c = threadIdx.x; args.byClass.runs && c < all.classes; c += blockDim.x) runs[c] = {};
  for (Index i = threadIdx.x; args.path && i < all.frames; i += blockDim.x)
    args.path[index * all.frames + i] = -1;
  for (Index i = threadIdx.x; args.spans && i < 2 * all.longest; i += blockDim.x)
    args.spans[2 * first + i] = -1;
  isFaulty = __syncthreads_or(isFaulty);
  if (threadIdx.x == 0)
    all.utterances[index] = {isFaulty ? 0 : int(frames), isFaulty ? 0 : int(least(length, frames + 1)),
                             isFaulty};
  if (args.byClass.runs && !isFaulty && length <= frames)
    sortByClass(classOfPair, length, args.byClass.order + index * all.pairs, runs);
}

template <class T>
DEVICE void summariseFrame(const ReadTranscriptsArguments<T>& args, Index frame) {
  using C = Compute<T>;
  using Sums = RowSums<C, true, false>;
  constexpr int kInFlight = 8;
  const Transcripts& all = args.transcripts;
  if (args.inputLengths.memory && frame % all.frames >= args.inputLengths.integer(frame / all.frames)) return;
  const T* logits = args.input + frame * all.classes;
  Sums sums = Sums::empty();
  for (int first = laneIndex(); first < all.classes; first += 32 * kInFlight) {
    C x[kInFlight], highest = sums.max;
#pragma unroll
    for (int i = 0; i < kInFlight; i++)
      x[i] = first + 32 * i < all.classes ? widen(logits[first + 32 * i]) : -C(INFINITY);
#pragma unroll
    for (int i = 0; i < kInFlight; i++) highest = fmax(highest, x[i]);
    sums.raise(highest, UnitRate{});
    Sums batch = Sums::empty(sums.max);
#pragma unroll
    for (int i = 0; i < kInFlight; i++) batch.addLogit(x[i]);
    sums.addLevel(batch);
  }
  sums.mergeLanes(32, UnitRate{});
  if (laneIndex() != 0) return;
  const C excess = sums.excess() >= 0 ? sums.excess() : notANumber<C>();
  static_cast<Frame<C>*>(all.summaries)[frame] = {sums.max, widen(logits[all.blank]) - sums.max, excess};
}

template <class T>
DEVICE void readTranscripts(const ReadTranscriptsArguments<T>& args) {
  const Transcripts& all = args.transcripts;
  if (blockIdx.x < args.transcriptBlocks) {
    for (Index index = blockIdx.x; index < all.batch; index += args.transcriptBlocks)
      readTranscript(args, index);
    return;
  }
  const Index ahead = Index(args.transcriptBlocks) * blockDim.x;
  for (Index frame = (gridThread() - ahead) / 32; frame < all.batch * all.frames;
       frame += (gridThreads() - ahead) / 32)
    summariseFrame(args, frame);
}

// @kernels ReadTranscriptsArguments: readTranscripts
#define READ_TRANSCRIPTS(dtype, T) \
  KERNEL(readTranscripts_##dtype, 256, 4, ReadTranscriptsArguments<T>, readTranscripts)
FOR_REAL_DTYPES(READ_TRANSCRIPTS)
