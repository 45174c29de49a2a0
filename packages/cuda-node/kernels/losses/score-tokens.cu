// Each logit is read once, into registers. Some warps of a block share a piece of a row. Where a row has
// several pieces, the block that finishes last merges them in order.
#include "../common/sum.cuh"
#include "leaders.cuh"
#include "logit-scale.cuh"
#include "rows/row-packs.cuh"
#include "token-labels.cuh"

// @arguments
template <class T>
struct ScoreTokensArguments {
  LogitScale scale;
  Index positions;
  int32_t classes, top;
  // The warps of a piece, which are a power of two, and all of a block's if there are several pieces.
  int32_t warps, pieces;
  const T* input;
  const int32_t* labels;
  Compute<T>* logProb;
  int32_t* rank;
  Compute<T>* entropy;
  Compute<T>* topLogProbs;
  int32_t* topIndices;
  // For each piece a Scores of up to 48 bytes, and `top` Leaders of up to 16.
  void* pieceScores;
  void* pieceLeaders;
  // One a row. They are 0 before and after.
  int32_t* arrivals;
};

constexpr int kWarps = 8, kInFlight = 4;

// With d = (logit - peak) · rate. A near-certain class rounds none of the others away.
template <class C>
struct Scores {
  // Σ exp(d) where d is 0 and where it is not, and Σ -d · exp(d).
  C peak = lowestFinite<C>(), ties = 0, below = 0, depth = 0;
  int rank = 0;

  DEVICE void add(C logit, C rate) {
    const C d = (logit - peak) * rate, share = exponential(d);
    if (d == 0)
      ties += 1;
    else
      below += share;
    depth = fma(share, -fmax(d, lowestFinite<C>()), depth);
  }

  DEVICE void raise(C higher, C rate) {
    if (!(higher > peak)) return;
    const C d = fmax((peak - higher) * rate, lowestFinite<C>()), shrink = exponential(d);
    below = (ties + below) * shrink;
    depth = fma(below, -d, depth * shrink);
    ties = 0, peak = higher;
  }

  DEVICE void merge(Scores other, C rate) {
    raise(other.peak, rate), other.raise(peak, rate);
    ties += other.ties, below += other.below, depth += other.depth, rank += other.rank;
  }

  DEVICE void mergeLanes(C rate) {
    C highest = peak;
    for (int step = 16; step > 0; step >>= 1)
      highest = fmax(highest, __shfl_xor_sync(kWholeWarp, highest, step));
    raise(highest, rate);
    ties = warpSum(ties), below = warpSum(below), depth = warpSum(depth), rank = warpSum(rank);
  }
};

template <class T>
struct ScoredRow {
  using C = Compute<T>;
  const ScoreTokensArguments<T>& args;
  const ScaledLogits<C> scaled;
  const Index position;
  const int label;
  const T* const logits;
  const C target;
  Scores<C> scores;
  // The whole row's logSumExp, less its peak.
  C logTotal;

  DEVICE ScoredRow(const ScoreTokensArguments<T>& args, Index position)
      : args(args),
        scaled(args.scale),
        position(position),
        label(position >= args.positions ? kIgnoredToken
              : args.labels              ? args.labels[position]
                                         : 0),
        logits(args.input + position * args.classes),
        target(args.rank && isKept() ? widen(logits[label]) : C(0)) {}

  DEVICE bool isKept() const { return label >= 0; }
  DEVICE C unscored() const { return label == kFaultyToken ? notANumber<C>() : C(0); }
  DEVICE C logProbOf(C logit) const {
    return isKept() ? (scaled.cap(logit) - scores.peak) * scaled.rate - logTotal : unscored();
  }

  // Follows the last merge.
  DEVICE void finish(bool isLeader) {
    const C excess = scores.below + (scores.ties - 1);
    logTotal = excess >= 0 && isfinite(scores.peak) ? logOnePlus(excess) : notANumber<C>();
    if (!isLeader) return;
    args.entropy[position] = isKept() ? logTotal + scores.depth / (1 + excess) : unscored();
    if (!args.rank) return;
    args.logProb[position] = logProbOf(target);
    args.rank[position] = isKept() ? scores.rank : -1;
  }

  DEVICE void deliver(int place, Leader<C> leader) const {
    args.topLogProbs[position * args.top + place] = logProbOf(leader.logit);
    args.topIndices[position * args.top + place] = isKept() ? leader.index : -1;
  }
};

// The lanes whose packs may hold a leader take turns, and the whole warp reads those packs again.
template <class T, class C>
DEVICE void findLeaders(const ScoredRow<T>& row, const RowPacks<T>& packs, int first, C best,
                        Leaders<C>& leaders) {
  constexpr int P = kPack<T>;
  const int lane = laneIndex();
  const Leader<C> hope = Leader<C>::of(best, packs.firstClass(first + lane));
  for (unsigned wanted = __ballot_sync(kWholeWarp, hope.beats(leaders.last)); wanted;) {
    const int owner = nextLane(wanted, hope.logit),
              c = packs.firstClass(first + owner + lane / P * 32) + lane % P;
    leaders.offer(lane < kInFlight * P && packs.has(c) ? Leader<C>::of(widen(row.logits[c]), c)
                                                       : Leader<C>::none());
    wanted &= __ballot_sync(kWholeWarp, hope.beats(leaders.last)) & ~(1u << owner);
  }
}

// A warp takes every `step`th batch of packs, from batch `member` on.
template <class T, class C>
DEVICE void scan(ScoredRow<T>& row, Leaders<C>& leaders, int member, int step) {
  constexpr int P = kPack<T>, kBatch = 32 * kInFlight;
  const RowPacks<T> packs(row.position, row.args.classes);
  const C rate = row.scaled.rate;
  for (int first = member * kBatch; first < packs.count(); first += step * kBatch) {
    uint4 held[kInFlight];
    const int mine = first + laneIndex();
    if (packs.isWhole(first) && packs.isWhole(first + kBatch - 1) && isAligned(row.args.input)) {
#pragma unroll
      for (int i = 0; i < kInFlight; i++)
        held[i] = reinterpret_cast<const uint4*>(row.logits + packs.firstClass(mine))[32 * i];
    } else {
#pragma unroll
      for (int i = 0; i < kInFlight; i++) held[i] = packs.load(row.args.input, mine + 32 * i);
    }
    C best = packMax<T>(held[0]);
#pragma unroll
    for (int i = 1; i < kInFlight; i++) best = fmax(best, packMax<T>(held[i]));
    row.scores.raise(row.scaled.cap(best), rate);
    Scores<C> batch{row.scores.peak};
#pragma unroll
    for (int i = 0; i < kInFlight; i++) {
      Values<T> x = unpack<T>(held[i]);
#pragma unroll
      for (int j = 0; j < P; j++) batch.rank += x.at[j] > row.target;
      if (row.scaled.softcap != 0) {
#pragma unroll
        for (int j = 0; j < P; j++) x.at[j] = row.scaled.cap(x.at[j]);
      }
#pragma unroll
      for (int j = 0; j < P; j++) batch.add(x.at[j], rate);
    }
    row.scores.merge(batch, rate);
    if (leaders.top) findLeaders(row, packs, first, best, leaders);
  }
  row.scores.mergeLanes(rate);
}

// Makes them the scores of `count` parts together. Each part has its leaders in order, `stride` apart.
template <class C>
DEVICE void mergeParts(Scores<C>& scores, Leaders<C>& leaders, C rate, int count, const Scores<C>* parts,
                       const Leader<C>* partLeaders, int stride) {
  scores = {};
  for (int part = laneIndex(); part < count; part += 32) scores.merge(parts[part], rate);
  scores.mergeLanes(rate);
  leaders.low = leaders.high = leaders.last = Leader<C>::none();
  bool hasChanged = true;
  for (int place = 0; place < leaders.top && hasChanged; place++) {
    hasChanged = false;
    for (int part = laneIndex(); part - laneIndex() < count; part += 32)
      hasChanged |= leaders.offer(part < count ? partLeaders[part * stride + place] : Leader<C>::none());
  }
}

// True in the warp that posts the row's last piece.
DEVICE bool arrivesLast(int* arrivals, int pieces) {
  __threadfence();
  __syncwarp();
  const int before = laneIndex() == 0 ? atomicInc(reinterpret_cast<unsigned*>(arrivals), pieces - 1) : 0;
  const bool isLast = __shfl_sync(kWholeWarp, before, 0) == pieces - 1;
  if (isLast) __threadfence();
  return isLast;
}

template <class T>
DEVICE void scoreLongRows(const ScoreTokensArguments<T>& args) {
  using C = Compute<T>;
  __shared__ unsigned long long warpScores[kWarps * sizeof(Scores<C>) / 8];
  Scores<C>* const ofWarps = reinterpret_cast<Scores<C>*>(warpScores);
  Leader<C>* const warpLeaders = dynamicShared<Leader<C>>();
  const int warp = warpIndex(), member = warp & (args.warps - 1), top = args.top;
  const unsigned group = blockIdx.x / args.pieces, piece = blockIdx.x - group * args.pieces;
  ScoredRow<T> row(args, (Index(group) * kWarps + warp) >> log2Exact(args.warps));
  Leaders<C> leaders(top);
  if (row.isKept()) scan(row, leaders, piece * args.warps + member, args.pieces * args.warps);

  if (args.warps > 1) {
    if (laneIndex() == 0) ofWarps[warp] = row.scores;
    leaders.forEach([&](int place, Leader<C> leader) { warpLeaders[warp * top + place] = leader; });
    __syncthreads();
    if (member != 0) return;
    mergeParts(row.scores, leaders, row.scaled.rate, args.warps, ofWarps + warp, warpLeaders + warp * top,
               top);
  }
  if (row.position >= args.positions) return;
  if (args.pieces > 1) {
    Scores<C>* ofPieces = static_cast<Scores<C>*>(args.pieceScores) + row.position * args.pieces;
    Leader<C>* pieceLeaders = static_cast<Leader<C>*>(args.pieceLeaders) + row.position * args.pieces * top;
    if (laneIndex() == 0) ofPieces[piece] = row.scores;
    leaders.forEach([&](int place, Leader<C> leader) { pieceLeaders[piece * top + place] = leader; });
    if (!arrivesLast(args.arrivals + row.position, args.pieces)) return;
    mergeParts(row.scores, leaders, row.scaled.rate, args.pieces, ofPieces, pieceLeaders, top);
  }
  row.finish(laneIndex() == 0);
  leaders.forEach([&](int place, Leader<C> leader) { row.deliver(place, leader); });
}

// @arguments
template <class T>
struct ShortRowsArguments {
  ScoreTokensArguments<T> common;
  FastDivisor classes;
  // The elements after each row in shared memory, which put the rows on different banks.
  uint32_t padding;
};

// A block stages its rows, and a thread takes one.
template <class T>
DEVICE void scoreShortRows(const ShortRowsArguments<T>& parameters) {
  using C = Compute<T>;
  const ScoreTokensArguments<T>& args = parameters.common;
  const Index firstRow = Index(blockIdx.x) * blockDim.x;
  const T* const from = args.input + firstRow * args.classes;
  const int count = clampCount(args.positions - firstRow, blockDim.x) * parameters.classes.value;
#pragma unroll(sizeof(T) == 2 ? 32 : 8)
  for (int i = threadIdx.x; i < count; i += blockDim.x)
    copyAsync(dynamicShared<T>() + i + parameters.classes.quotient(i) * parameters.padding, from + i);
  ScoredRow<T> row(args, gridThread());
  awaitCopies();
  __syncthreads();
  if (gridThread() >= args.positions) return;
  const T* const logits = dynamicShared<T>() + threadIdx.x * (parameters.classes.value + parameters.padding);
  const int classes = row.isKept() ? args.classes : 0;
  const auto nextAfter = [&](Leader<C> before) {
    Leader<C> best = Leader<C>::none();
#pragma unroll 4
    for (int c = 0; c < classes; c++) {
      const auto leader = Leader<C>::of(widen(logits[c]), c);
      if (before.beats(leader) && leader.beats(best)) best = leader;
    }
    return best;
  };
  Leader<C> leader = nextAfter({C(INFINITY), -1});
  row.scores.raise(row.scaled.cap(leader.logit), row.scaled.rate);
#pragma unroll 4
  for (int c = 0; c < classes; c++) {
    const C x = widen(logits[c]);
    row.scores.rank += x > row.target;
    row.scores.add(row.scaled.cap(x), row.scaled.rate);
  }
  row.finish(true);
  for (int place = 0; place < args.top; place++)
    row.deliver(place, place ? leader = nextAfter(leader) : leader);
}

// @kernels ScoreTokensArguments: scoreLongRows
// @kernels ShortRowsArguments: scoreShortRows
#define SCORE_TOKENS(dtype, T)                                                                               \
  KERNEL(scoreLongRows_##dtype, 32 * kWarps, sizeof(T) == 8 ? 2 : 4, ScoreTokensArguments<T>, scoreLongRows) \
  KERNEL(scoreShortRows_##dtype, 256, 4, ShortRowsArguments<T>, scoreShortRows)
FOR_REAL_DTYPES(SCORE_TOKENS)
