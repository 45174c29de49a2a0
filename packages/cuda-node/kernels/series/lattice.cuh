// A segment of the steps of a CTC lattice. A block takes an utterance, and a thread a pair of states: the
// blank before label j, and that label. A step takes in one frame, and one more step, in which all classes
// weigh 1, gathers every path in the last blank. A long transcript goes in strips of a block's width.
//
// Going forward, a step notes which share of each state's weight came from the state before. Going back,
// those shares alone pass on the occupancy: the probability of being in each state.
#pragma once

#include "../common/sum.cuh"
#include "path-weights.cuh"
#include "transcripts.cuh"

// @arguments
template <class T>
struct LatticeArguments {
  Transcripts transcripts;
  const T* input;
  int32_t firstStep, steps;
  // [batch, pairs] of two Weights: before the segment, and after it. They may be the same, or null.
  const void* before;
  void* after;
  // [batch, steps, pairs] of two shares, which become the occupancy. Null unless it goes back too.
  void* shares;
  // [batch, pairs] of two numbers: the occupancy that one segment leaves to the one before.
  void* carried;
  // [batch, 2, steps] of Weights, which pass from strip to strip.
  void* edges;
  int32_t* path;
  int32_t* spans;
  Compute<T>* logProb;
};

constexpr int kMostThreads = 512;

template <class T, class Paths>
struct Lattice {
  using C = Compute<T>;
  using W = Weight<C>;
  // Of a pair's blank, and of its label.
  using Both = Run<C, 2>;
  using States = Run<W, 2>;
  // Two rows, through which neighbours pass a weight at each step.
  using Exchange = W (*)[kMostThreads + 1];
  // The steps whose loads are in flight while as many others are computed.
  static constexpr int kAhead = sizeof(C) == 4 ? 8 : 4;

  const LatticeArguments<T>& args;
  const Transcripts& all;
  const Index index;
  Utterance& utterance;
  const int frames, length, first, end, strips;
  const Frame<C>* const summaries;

  DEVICE Lattice(const LatticeArguments<T>& args, Index index)
      : args(args),
        all(args.transcripts),
        index(index),
        utterance(all.utterances[index]),
        frames(utterance.frames),
        length(utterance.length),
        first(args.firstStep),
        end(least(first + args.steps, frames + 1)),
        strips(length > frames ? 0 : length / blockDim.x + 1),
        summaries(static_cast<const Frame<C>*>(all.summaries) + index * all.frames) {}

  DEVICE static W noPath() { return {-C(INFINITY), Paths::kMinorOfOne}; }
  DEVICE int classOf(int pair) const {
    return pair < length ? all.classOfPair[index * all.pairs + pair] : all.blank;
  }
  DEVICE bool maySkip(int pair) const { return pair > 0 && classOf(pair) != classOf(pair - 1); }
  DEVICE Both* sharesOf(int pair) const {
    return static_cast<Both*>(args.shares) + index * args.steps * all.pairs + pair;
  }
  DEVICE W* edge(int strip) const {
    return static_cast<W*>(args.edges) + (index * 2 + (strip & 1)) * args.steps;
  }

  // Calls use(i, prepare(fetch(i))) for each i below `count`, and then finish(i, what that gave). Only `use`
  // waits for the step before, so the rest is done for several steps at once, and the fetches well ahead.
  template <class Fetch, class Prepare, class Use, class Finish>
  DEVICE static void pipeline(int count, Fetch fetch, Prepare prepare, Use use, Finish finish) {
    decltype(fetch(0)) next[kAhead];
    int i = 0;
    if (count >= kAhead) {
#pragma unroll
      for (int k = 0; k < kAhead; k++) next[k] = fetch(k);
    }
#pragma unroll 1
    for (; i + kAhead <= count; i += kAhead) {
      decltype(prepare(next[0])) now[kAhead];
      decltype(use(0, 0, now[0])) used[kAhead];
#pragma unroll
      for (int k = 0; k < kAhead; k++) now[k] = prepare(next[k]);
      if (i + 2 * kAhead <= count) {
#pragma unroll
        for (int k = 0; k < kAhead; k++) next[k] = fetch(i + kAhead + k);
      }
#pragma unroll
      for (int k = 0; k < kAhead; k++) used[k] = use(i + k, k % 2, now[k]);
#pragma unroll
      for (int k = 0; k < kAhead; k++) finish(i + k, used[k]);
    }
#pragma unroll 1
    for (; i < count; i++) finish(i, use(i, i % 2, prepare(fetch(i))));
  }

  // Gives the weight of the thread's blank after the segment.
  template <bool HasStrips>
  DEVICE W advance(int strip, Exchange exchange) const {
    struct Fetched {
      T logit;
      Both frame;
      W entering;
    };
    struct Prepared {
      decltype(Paths::factor(0)) blank, label;
      W entering;
    };
    struct Joins {
      Joined<C> toBlank, toLabel;
    };
    const int pair = strip * blockDim.x + threadIdx.x;
    const bool isReal = pair <= length, skips = maySkip(pair);
    const bool takesEdge = HasStrips && strip > 0 && threadIdx.x == 0;
    const bool givesEdge = HasStrips && strip < strips - 1 && threadIdx.x == blockDim.x - 1;
    const bool keeps = isReal && args.shares;
    const T* logits = args.input + (index * all.frames + first) * all.classes + classOf(pair);
    Both* shares = sharesOf(pair);
    W blank = pair == 0 && first == 0 ? W{0, Paths::kMinorOfOne} : noPath(), label = noPath();
    if (isReal && first > 0) {
      const States states = static_cast<const States*>(args.before)[index * all.pairs + pair];
      blank = states.at[0], label = states.at[1];
    }
    const auto prepare = [](const Fetched& fetched) {
      return Prepared{Paths::factor(fetched.frame.at[1]),
                      Paths::factor(widen(fetched.logit) - fetched.frame.at[0]), fetched.entering};
    };
    const auto step = [&](int i, int parity, const Prepared& prepared) {
      exchange[parity][threadIdx.x + 1] = label;
      if (takesEdge) exchange[parity][0] = prepared.entering;
      if (givesEdge) edge(strip)[i] = label;
      __syncthreads();
      const Joined<C> toBlank = Paths::join(blank, exchange[parity][threadIdx.x]);
      const Joined<C> toLabel = Paths::join(label, skips ? toBlank.weight : blank);
      blank = Paths::times(toBlank.weight, prepared.blank),
      label = Paths::times(toLabel.weight, prepared.label);
      return Joins{toBlank, toLabel};
    };
    const auto keep = [&](int, const Joins& joins) {
      if (keeps) *shares = {{Paths::share(joins.toBlank), Paths::share(joins.toLabel)}};
      shares += all.pairs;
    };
    if (threadIdx.x == 0) exchange[0][0] = exchange[1][0] = noPath();
    const int count = least(end, frames) - first;
    const auto entering = [&](int i) { return takesEdge ? edge(strip - 1)[i] : W{}; };
    // Each step is fetched once, and in order.
    const auto fetch = [&](int i) {
      const Fetched fetched{*logits, *reinterpret_cast<const Both*>(summaries + first + i), entering(i)};
      logits += all.classes;
      return fetched;
    };
    pipeline(count, fetch, prepare, step, keep);
    if (end > frames) keep(count, step(count, count % 2, prepare({{}, {}, entering(count)})));
    if (isReal && args.after) static_cast<States*>(args.after)[index * all.pairs + pair] = {{blank, label}};
    __syncthreads();
    return blank;
  }

  // Weights are relative to each frame's peak, and this puts back what that leaves out.
  DEVICE void score(W lastBlank) const {
    double logTotals = 0;
    for (int frame = threadIdx.x; frame < frames; frame += blockDim.x)
      logTotals += logOnePlus(summaries[frame].excess);
    logTotals = blockSum(logTotals);
    if (threadIdx.x == length % blockDim.x) {
      const bool isNaN = utterance.isFaulty || isnan(logTotals);
      utterance.logProb = isNaN ? notANumber<double>() : fmin(Paths::logOf(lastBlank) - logTotals, 0.0);
      if (args.logProb) args.logProb[index] = utterance.logProb;
    }
    __syncthreads();
  }

  // Every share of an alignment is 0 or 1, so one state has all of the occupancy.
  DEVICE void notePlace(int frame, int pair, Both occupancy) const {
    if (frame >= frames || occupancy.at[0] + occupancy.at[1] == 0) return;
    args.path[index * all.frames + frame] = occupancy.at[1] > 0 ? classOf(pair) : all.blank;
    if (occupancy.at[1] == 0) return;
    int* span = args.spans + 2 * (index * all.longest + pair);
    span[0] = frame;
    atomicMax(span + 1, frame + 1);
  }

  template <bool HasStrips>
  DEVICE void retreat(int strip, Exchange exchange) const {
    struct Fetched {
      Both shares;
      C entering;
    };
    const int pair = strip * blockDim.x + threadIdx.x, last = end - first - 1;
    const bool isReal = pair <= length, skips = maySkip(pair), isTop = threadIdx.x == blockDim.x - 1;
    const bool takesEdge = HasStrips && strip < strips - 1 && isTop;
    const bool givesEdge = HasStrips && strip > 0 && threadIdx.x == 0;
    Both *from = sharesOf(pair) + Index(last) * all.pairs, *to = from;
    Both* const carried = static_cast<Both*>(args.carried) + index * all.pairs + pair;
    Both occupancy = isReal && end <= frames ? *carried : Both{{C(pair == length), 0}};
    const auto fetch = [&](int i) {
      const Fetched fetched{isReal ? *from : Both{}, takesEdge ? edge(strip + 1)[i].major : 0};
      from -= all.pairs;
      return fetched;
    };
    const auto step = [&](int i, int parity, const Fetched& fetched) {
      const Both now = occupancy;
      const C entered = now.at[1] * fetched.shares.at[1], skipped = skips ? entered : 0;
      const C joined = now.at[0] + skipped, toPrevious = joined * fetched.shares.at[0];
      exchange[parity][threadIdx.x].major = toPrevious;
      if (takesEdge) exchange[parity][blockDim.x].major = fetched.entering;
      if (givesEdge) edge(strip)[i].major = toPrevious;
      __syncthreads();
      occupancy = {{(joined - toPrevious) + (entered - skipped),
                    (now.at[1] - entered) + exchange[parity][threadIdx.x + 1].major}};
      return now;
    };
    const auto keep = [&](int i, Both now) {
      if constexpr (Paths::kAligns)
        notePlace(first + last - i, pair, now);
      else if (isReal)
        *to = now;
      to -= all.pairs;
    };
    if (isTop) exchange[0][blockDim.x].major = exchange[1][blockDim.x].major = 0;
    pipeline(last + 1, fetch, [](const Fetched& fetched) { return fetched; }, step, keep);
    if (isReal && first > 0) *carried = occupancy;
    __syncthreads();
  }

  template <bool HasStrips>
  DEVICE void run() const {
    const Exchange exchange = dynamicShared<W[kMostThreads + 1]>();
    if (first >= end) return;
    W lastBlank = noPath();
    for (int strip = 0; strip < strips; strip++) lastBlank = advance<HasStrips>(strip, exchange);
    if (end > frames) score(lastBlank);
    if (!args.shares || !isfinite(utterance.logProb)) return;
    for (int strip = strips - 1; strip >= 0; strip--) retreat<HasStrips>(strip, exchange);
  }
};

template <class T, template <class> class Paths, bool HasStrips>
DEVICE void lattice(const LatticeArguments<T>& args) {
  for (Index index = blockIdx.x; index < args.transcripts.batch; index += gridDim.x)
    Lattice<T, Paths<Compute<T>>>(args, index).template run<HasStrips>();
}
