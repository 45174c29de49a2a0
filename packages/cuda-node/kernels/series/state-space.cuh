// The passes over time of the loss, the filter and the smoother. Going back needs a record of each step.
// Those are kept for a segment of the steps at a time, and computed again from a checkpoint for the others.
#pragma once

#include "../losses/loss.cuh"
#include "series-cost.cuh"
#include "series-writer.cuh"

// @arguments
struct SeriesOperand {
  const void* memory;
  Index seriesStride, stepStride;
};

// @arguments
struct SeriesOperands {
  SeriesOperand series, transition, drift, processNoise, observation, observationNoise, initialMean,
      initialCovariance;
};

// @arguments
struct SeriesGradients {
  void* series;
  void* transition;
  void* drift;
  void* processNoise;
  void* observation;
  void* observationNoise;
  void* initialMean;
  void* initialCovariance;
};

// @arguments
struct StateEstimates {
  void* mean;
  void* covariance;
  // The smoother has none of these.
  void* forecastMean;
  void* forecastCovariance;
  void* nextMean;
  void* nextCovariance;
};

// @arguments
struct StateSpaceArguments {
  Index first, count, steps, burnIn;
  int32_t states, width;
  bool isFloat;
  // Some operand of the model differs from step to step.
  bool varies;
  double constant;
  SeriesOperands operands;
  SeriesGradients gradients;
  StateEstimates estimates;
  Reduction reduction;
  int32_t* info;
  // A worker keeps `keptSize` doubles: the records of a segment, then the checkpoints.
  Index segment, keptSize;
  double* kept;
  // For a block whose matrices do not fit in shared memory.
  Index matricesSize;
  void* matrices;
};

enum class Pass { kLoss, kGradients, kFilter, kSmoother };

template <class Steps, Pass Task>
struct SeriesPasses : Steps, SeriesWriter {
  using Team = typename Steps::Team;
  using Steps::covariance, Steps::mean, Steps::team;
  static constexpr bool kGoesBack = Task == Pass::kGradients || Task == Pass::kSmoother;

  const StateSpaceArguments& args;
  // Among the series of the call.
  Index place;

  DEVICE explicit SeriesPasses(const StateSpaceArguments& args)
      : Steps(Team(args.states, args.width, args.matrices, args.matricesSize)),
        SeriesWriter{args.isFloat},
        args(args) {}

  // Addresses that are seldom used would otherwise be worked out ahead of the loop, and held in registers.
  DEVICE Index itemStart(const SeriesOperand& from, Index step) const {
    return computedOnce(args.first + place) * from.seriesStride + step * from.stepStride;
  }
  // The addition waits for the load here. Left to a step's first use, that wait would also be for `fetch`.
  DEVICE double load(const void* from, Index at) const {
    return args.isFloat ? static_cast<const float*>(from)[at] : static_cast<const double*>(from)[at] + 0.0;
  }
  template <class X>
  DEVICE void read(X& to, const SeriesOperand& from, Index step) {
    const Index start = itemStart(from, step);
    team.fill(to, [&](int, int, int cell) { return from.memory ? load(from.memory, start + cell) : 0; });
  }
  template <class X>
  DEVICE void readSymmetric(X& to, const SeriesOperand& from, Index step) {
    const Index start = itemStart(from, step);
    team.fillSymmetric(
        to, [&](int i, int j, int) { return load(from.memory, start + (i * team.columnsOf(to) + j)); });
  }

  DEVICE void readModel(Index step, bool readsAll) {
    const SeriesOperands& from = args.operands;
    if (readsAll || from.transition.stepStride)
      read(this->transition, from.transition, step), this->noteTransition();
    if (readsAll || from.drift.stepStride) read(this->drift, from.drift, step);
    if (readsAll || from.processNoise.stepStride) readSymmetric(this->processNoise, from.processNoise, step);
    if (readsAll || from.observation.stepStride) read(this->observation, from.observation, step);
    if (readsAll || from.observationNoise.stepStride)
      readSymmetric(this->observationNoise, from.observationNoise, step);
  }

  template <class X>
  DEVICE void write(void* to, Index item, X& from) {
    if constexpr (Team::kUpdatesAgain) putWhole < X
    ::rows* X
    ::columns > (to, item, [&](int at) { return from(at / X::columns, at % X::columns); });
    else team.drain(from,
                    [&](double value, int, int, int at) { put(to, item * team.sizeOf(from) + at, value); });
  }
  template <class Mean, class Covariance>
  DEVICE void writeGaussian(void* toMean, void* toCovariance, Index item, Mean& mean,
                            Covariance& covariance) {
    write(toMean, item, mean);
    if constexpr (Team::kUpdatesAgain) {
      constexpr int n = Covariance::rows;
      putWhole<n * n>(toCovariance, item, [&](int at) {
        return asCovariance(at / n, at % n, covariance(greatest(at / n, at % n), least(at / n, at % n)));
      });
    } else {
      team.drainLower(covariance, [&](double value, int i, int j, int) {
        putSymmetric(toCovariance, item, team.columnsOf(covariance), i, j, asCovariance(i, j, value));
      });
    }
    team.sync();
  }

  DEVICE void writeSmoothed(Index item) {
    const StateEstimates& out = args.estimates;
    if constexpr (Team::kUpdatesAgain) {
      typename Steps::State mean{team};
      typename Steps::Square covariance{team};
      this->smooth([&](int j, double value) { mean(j) = value; },
                   [&](int i, int j, double value) { covariance(i, j) = value; });
      writeGaussian(out.mean, out.covariance, item, mean, covariance);
    } else {
      this->smooth([&](int j, double value) { put(out.mean, item * team.m + j, value); },
                   [&](int i, int j, double value) {
                     putSymmetric(out.covariance, item, team.m, i, j, asCovariance(i, j, value));
                   });
    }
  }

  DEVICE int stateSize() const { return team.m * (team.m + 3) / 2; }
  DEVICE int recordSize() const {
    return stateSize() + (Team::kUpdatesAgain ? 0 : team.p * team.m + team.p * (team.p + 3) / 2);
  }
  DEVICE double* keptAt(Index offset) const {
    return args.kept + team.keptStart(args.keptSize) + offset * Team::kKeptStride;
  }
  DEVICE double* checkpoint(Index segment) const {
    return keptAt(args.segment * recordSize() + segment * stateSize());
  }

  template <bool Saves, bool IsRecord>
  DEVICE void move(double* kept) {
    const auto save = [&](double value, int, int, int cell) { kept[cell * Team::kKeptStride] = value; };
    const auto restore = [&](int, int, int cell) { return kept[cell * Team::kKeptStride]; };
    const auto general = [&](auto& x) {
      Saves ? team.drain(x, save) : team.fill(x, restore);
      kept += team.sizeOf(x) * Team::kKeptStride;
    };
    const auto symmetric = [&](auto& x) {
      Saves ? team.drainLower(x, save) : team.fillSymmetric(x, restore);
      kept += (team.sizeOf(x) + team.columnsOf(x)) / 2 * Team::kKeptStride;
    };
    general(mean), symmetric(covariance);
    if constexpr (IsRecord && !Team::kUpdatesAgain)
      general(this->gain), general(this->weighted), symmetric(this->precision);
  }

  // A step's numbers are read a step early. They stay as bits, since converting them would wait for the load.
  using Ahead = Run<uint2, Team::kFetched>;
  DEVICE int stepWords() const { return args.isFloat ? team.p : 2 * team.p; }
  DEVICE const unsigned* wordsOf(Index step) const {
    const SeriesOperand& from = args.operands.series;
    const Index start =
        (args.first + place) * from.seriesStride + step * team.p + least(team.member(), team.p - 1);
    return static_cast<const unsigned*>(from.memory) + (args.isFloat ? start : 2 * start);
  }
  DEVICE Ahead fetch(const unsigned* words) const {
    Ahead ahead;
#pragma unroll
    for (int i = 0; i < Team::kFetched; i++) {
      if (args.isFloat)
        ahead.at[i].x = words[i];
      else
        ahead.at[i] = reinterpret_cast<const uint2*>(words)[i];
    }
    return ahead;
  }
  DEVICE void take(const Ahead& ahead) {
    team.fill(this->y, [&](int, int i, int) {
      const uint2 bits = ahead.at[Team::kFetched > 1 ? i : 0];
      return args.isFloat ? double(__uint_as_float(bits.x)) : __hiloint2double(bits.y, bits.x);
    });
  }

  DEVICE void goForward(Index first, Index end, bool keepsRecords, SeriesCost& cost) {
    if (first >= end) return;
    const StateEstimates& out = args.estimates;
    // What only this pass needs then takes no registers on the way back.
    readModel(first, true);
    end = computedOnce(end);
    const unsigned* words = wordsOf(first);
    Ahead ahead = fetch(words);
    double* record = keptAt(0);
#pragma unroll 1
    for (Index step = first; step < end; step++, record += recordSize() * Team::kKeptStride) {
      take(ahead);
      ahead = fetch(words = computedOnce(words + (step + 1 < end ? stepWords() : 0)));
      if (args.varies) readModel(step, false);
      team.sync();
      const Index item = place * args.steps + step;
      if constexpr (Task == Pass::kFilter) {
        this->foresee();
        writeGaussian(out.forecastMean, out.forecastCovariance, item, this->errors, this->forecast);
      }
      if (kGoesBack) record = computedOnce(record);
      if (kGoesBack && keepsRecords && Team::kUpdatesAgain) move<true, true>(record);
      this->update([&](double pivot, double square, bool isSeen) {
        cost.add(pivot, square, isSeen & step >= args.burnIn, step);
      });
      if (kGoesBack && keepsRecords && !Team::kUpdatesAgain) move<true, true>(record);
      if constexpr (Task == Pass::kFilter) writeGaussian(out.mean, out.covariance, item, mean, covariance);
      this->predict();
    }
  }

  // A thread has few others to hide a load behind, so its record comes by way of shared memory, a step early.
  DEVICE double* stagedRecord() const {
    return dynamicShared<double>() + (threadIdx.x - laneIndex()) * recordSize() + laneIndex();
  }
  DEVICE void fetchRecord(const double* from) const {
    if constexpr (Team::kUpdatesAgain) {
#pragma unroll
      for (int i = 0; i < recordSize(); i++) copyAsync(stagedRecord() + 32 * i, from + 32 * i);
    } else {
      for (int i = 4 * team.member(); i < recordSize(); i += 4 * team.members()) prefetchToL2(from + i);
    }
  }
  // Moves `record` on to the one before.
  DEVICE void restoreRecord(double*& record, bool isFirst) {
    if (Team::kUpdatesAgain) awaitCopies();
    move<false, true>(Team::kUpdatesAgain ? stagedRecord() : record);
    record = computedOnce(record - recordSize() * Team::kKeptStride);
    if (!isFirst) fetchRecord(record);
  }

  DEVICE void goBack(Index first, Index end) {
    if (first >= end) return;
    double* record = keptAt((end - 1 - first) * recordSize());
    fetchRecord(record);
    const unsigned* words = wordsOf(end - 1);
    Ahead ahead = fetch(words);
#pragma unroll 1
    for (Index step = end - 1; step >= first; step--) {
      restoreRecord(record, step == first);
      if (args.varies) readModel(step, false);
      team.sync();
      if constexpr (Team::kUpdatesAgain) {
        take(ahead);
        ahead = fetch(words = computedOnce(words - (step > first ? stepWords() : 0)));
        // No later step builds on this covariance, and float32 gradients cannot show its rounding.
        this->update([](double, double, bool) {}, Task == Pass::kSmoother || !args.isFloat);
      }
      this->undoPredict(Task == Pass::kGradients, Task == Pass::kGradients && args.gradients.transition);
      if constexpr (Task == Pass::kSmoother) writeSmoothed(place * args.steps + step);
      this->undoUpdate(step >= args.burnIn, Task == Pass::kGradients,
                       Task == Pass::kGradients && args.gradients.observation);
      if constexpr (Task == Pass::kGradients) {
        if (args.gradients.series) write(args.gradients.series, place * args.steps + step, this->byY);
        if (args.varies) writeGradients(true, computedOnce(place * args.steps + step));
      }
    }
  }

  // Those of the model's operands that vary in time, or those of the others. Their sums then start again.
  DEVICE void writeGradients(bool vary, Index item) {
    const SeriesOperands& operands = args.operands;
    const SeriesGradients& out = args.gradients;
    const auto flush = [&](void* to, const SeriesOperand& operand, auto& sum, bool isSymmetric) {
      if (!to || (operand.stepStride != 0) != vary) return;
      if (isSymmetric)
        team.drainLower(sum, [&](double value, int i, int j, int) {
          putSymmetric(to, item, team.columnsOf(sum), i, j, value / 2);
        });
      else
        write(to, item, sum);
      team.sync();
      clear(sum);
    };
    flush(out.transition, operands.transition, this->byTransition, false);
    flush(out.drift, operands.drift, this->byDrift, false);
    flush(out.processNoise, operands.processNoise, this->byProcessNoise, true);
    flush(out.observation, operands.observation, this->byObservation, false);
    flush(out.observationNoise, operands.observationNoise, this->byObservationNoise, true);
    if (vary) return;
    flush(out.initialMean, operands.initialMean, this->slope, false);
    flush(out.initialCovariance, operands.initialCovariance, this->curvature, true);
  }

  template <class... X
  > DEVICE void clear(X&... matrices) {
    (team.fill(matrices, [](int, int, int) { return 0.0; }), ...);
  }

  // The filter has written its steps before it knows of a failure.
  DEVICE void spoilEstimates() {
    const auto spoil = [&](void* to, int size) {
      for (Index i = team.member(); i < args.steps * size; i += team.members())
        put(to, place * args.steps * size + i, 0);
    };
    const StateEstimates& out = args.estimates;
    spoil(out.mean, team.m), spoil(out.covariance, team.m * team.m);
    spoil(out.forecastMean, team.p), spoil(out.forecastCovariance, team.p * team.p);
  }

  DEVICE void report(const SeriesCost& cost, Total<double>& total, double& failures) const {
    if (team.member() != 0) return;
    const double term = cost.value(args.constant);
    total.add(term), failures += cost.failure != 0;
    if (args.info) args.info[place] = abs(cost.failure);
    if (cost.failure) recordFault(args.reduction.fault, place, cost.failure);
    if (void* losses = args.reduction.template unreducedLoss<void>())
      args.isFloat ? void(static_cast<float*>(losses)[place] = term)
                   : void(static_cast<double*>(losses)[place] = term);
  }

  DEVICE void run(Total<double>& total, double& failures) {
    scale = 1;
    read(mean, args.operands.initialMean, 0), readSymmetric(covariance, args.operands.initialCovariance, 0);
    team.sync();
    const Index last = kGoesBack ? greatest<Index>(args.steps - 1, 0) / args.segment : 0;
    // Segments go forward up to the last, and then each goes forward again and back.
    SeriesCost cost;
#pragma unroll 1
    for (Index turn = 0; turn <= 2 * last; turn++) {
      const Index segment = turn <= last ? turn : 2 * last - turn, first = segment * args.segment;
      const Index end = kGoesBack ? least(first + args.segment, args.steps) : args.steps;
      if (turn < last) move<true, false>(checkpoint(segment));
      if (turn > last) move<false, false>(checkpoint(segment));
      goForward(first, end, turn >= last, cost);
      if (turn < last) continue;
      if (turn == last) {
        report(cost, total, failures);
        if (Task == Pass::kGradients)
          scale = GradientScale<double>(args.reduction).at(args.reduction, args.first + place);
        if (cost.failure) scale = notANumber<double>();
        if constexpr (Task == Pass::kGradients) {
          clear(this->byTransition, this->byDrift, this->byProcessNoise, this->byObservation,
                this->byObservationNoise);
        }
        if constexpr (kGoesBack) clear(this->slope, this->curvature), team.sync();
      }
      if constexpr (kGoesBack) goBack(first, end), cost = {};
    }
    if constexpr (Task == Pass::kGradients) writeGradients(false, place);
    if constexpr (Task == Pass::kFilter) {
      writeGaussian(args.estimates.nextMean, args.estimates.nextCovariance, place, mean, covariance);
      if (cost.failure) spoilEstimates();
    }
    team.sync();
  }
};

template <class Steps, Pass Task>
DEVICE void stateSpace(const StateSpaceArguments& args) {
  using Team = typename Steps::Team;
  const GridSum gridSum(args.reduction.sums, args.reduction.wantsSum());
  SeriesPasses<Steps, Task> passes(args);
  Total<double> total;
  double failures = 0;
#pragma unroll 1
  for (passes.place = Team::worker(); passes.place < args.count; passes.place += Team::workers())
    passes.run(total, failures);
  double sum = total.value();
  if (!args.reduction.wantsSum() || !gridSum.finish(args.reduction.sums, sum, failures)) return;
  args.isFloat ? args.reduction.storeSum<float>(sum, 0, failures > 0)
               : args.reduction.storeSum<double>(sum, 0, failures > 0);
}

// The four tasks of one kind of steps. A symbol's suffix is its task.
#define SERIES_KERNELS(name, threads, blocks, ...)                                                          \
  KERNEL(name##_loss, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kLoss>)           \
  KERNEL(name##_gradients, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kGradients>) \
  KERNEL(name##_filter, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kFilter>)       \
  KERNEL(name##_smoother, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kSmoother>)
