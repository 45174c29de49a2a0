// The passes over time of the loss, the filter and the smoother. Going back needs a record of each step.
// Those are kept for a segment of the steps at a time, and computed again from a checkpoint for the others.
#pragma once

#include "../losses/loss.cuh"
#include "kalman-steps.cuh"

// @arguments
struct SeriesOperand {
  const void* memory;
  Index seriesStride, stepStride;
};

// @arguments
struct SeriesOperands {
  SeriesOperand series, transition, drift, processNoise, observation, observationNoise, initialMean, initialCovariance;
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

template <class Team, Pass Task>
struct SeriesPasses : KalmanSteps<Team> {
  using Steps = KalmanSteps<Team>;
  using Steps::covariance, Steps::mean, Steps::team;
  static constexpr bool kGoesBack = Task == Pass::kGradients || Task == Pass::kSmoother;

  const StateSpaceArguments& args;
  // Among the series of the call.
  Index place;
  double scale;

  DEVICE explicit SeriesPasses(const StateSpaceArguments& args)
      : Steps(Team(args.states, args.width, args.matrices, args.matricesSize)), args(args) {}

  DEVICE double load(const SeriesOperand& from, Index step, int cell) const {
    const Index at = (args.first + place) * from.seriesStride + step * from.stepStride + cell;
    return args.isFloat ? static_cast<const float*>(from.memory)[at] : static_cast<const double*>(from.memory)[at];
  }
  template <class X>
  DEVICE void read(X& to, const SeriesOperand& from, Index step) {
    team.cells(to, [&](int i, int j, int cell) { to(i, j) = from.memory ? load(from, step, cell) : 0; });
  }
  template <class X>
  DEVICE void readSymmetric(X& to, const SeriesOperand& from, Index step) {
    this->setSymmetric(to, [&](int i, int j) { return load(from, step, i * to.columns + j); });
  }

  DEVICE void readModel(Index step, bool readsAll) {
    const SeriesOperands& from = args.operands;
    if (readsAll || from.transition.stepStride) read(this->transition, from.transition, step);
    if (readsAll || from.drift.stepStride) read(this->drift, from.drift, step);
    if (readsAll || from.processNoise.stepStride) readSymmetric(this->processNoise, from.processNoise, step);
    if (readsAll || from.observation.stepStride) read(this->observation, from.observation, step);
    if (readsAll || from.observationNoise.stepStride) readSymmetric(this->observationNoise, from.observationNoise, step);
  }

  // A scale of 0 gives 0, whatever the value.
  DEVICE void put(void* to, Index at, double value) const {
    value = timesUnlessZero(scale, value);
    args.isFloat ? void(static_cast<float*>(to)[at] = value) : void(static_cast<double*>(to)[at] = value);
  }
  DEVICE void putSymmetric(void* to, Index item, int n, int i, int j, double value) const {
    put(to, (item * n + i) * n + j, value), put(to, (item * n + j) * n + i, value);
  }
  DEVICE void putCovariance(void* to, Index item, int n, int i, int j, double value) const {
    putSymmetric(to, item, n, i, j, i == j && value < 0 ? 0 : value);
  }
  template <class X>
  DEVICE void write(void* to, Index item, X& from) {
    team.cells(from, [&](int i, int j, int cell) { put(to, item * from.rows * from.columns + cell, from(i, j)); });
  }
  template <class Mean, class Covariance>
  DEVICE void writeGaussian(void* toMean, void* toCovariance, Index item, Mean& mean, Covariance& covariance) {
    write(toMean, item, mean);
    team.lowerCells(covariance, [&](int i, int j, int) { putCovariance(toCovariance, item, covariance.rows, i, j, covariance(i, j)); });
    team.sync();
  }

  DEVICE int stateSize() const { return team.m * (team.m + 3) / 2; }
  DEVICE int recordSize() const { return stateSize() + (Team::kUpdatesAgain ? 0 : team.p * team.m + team.p * (team.p + 3) / 2); }
  DEVICE double* keptAt(Index offset) const { return args.kept + team.keptStart(args.keptSize) + offset * team.keptStride(); }
  DEVICE double* checkpoint(Index segment) const { return keptAt(args.segment * recordSize() + segment * stateSize()); }

  template <bool Saves, bool IsRecord>
  DEVICE void move(double* kept) {
    const Index stride = team.keptStride();
    const auto general = [&](auto& x) {
      team.cells(x, [&](int i, int j, int cell) { Saves ? kept[cell * stride] = x(i, j) : x(i, j) = kept[cell * stride]; });
      kept += x.rows * x.columns * stride;
    };
    const auto symmetric = [&](auto& x) {
      team.lowerCells(x, [&](int i, int j, int cell) { Saves ? kept[cell * stride] = x(i, j) : x(j, i) = x(i, j) = kept[cell * stride]; });
      kept += x.rows * (x.rows + 1) / 2 * stride;
    };
    general(mean), symmetric(covariance);
    if constexpr (IsRecord && !Team::kUpdatesAgain) general(this->gain), general(this->weighted), symmetric(this->precision);
  }

  // Each member of the team reads a step's numbers a step early. A block has a thread for each.
  using Ahead = Run<double, Team::kUpdatesAgain ? sizeof(Steps::y) / sizeof(double) : 1>;
  DEVICE Ahead fetch(Index step) {
    Ahead ahead;
    team.cells(this->y, [&](int, int i, int) { ahead.at[Team::kUpdatesAgain ? i : 0] = load(args.operands.series, step, i); });
    return ahead;
  }
  DEVICE void take(const Ahead& ahead) {
    this->set(this->y, [&](int, int i) { return ahead.at[Team::kUpdatesAgain ? i : 0]; });
  }

  DEVICE void goForward(Index first, Index end, bool keepsRecords, SeriesCost& cost) {
    if (first >= end) return;
    const StateEstimates& out = args.estimates;
    Ahead ahead = fetch(first);
#pragma unroll 1
    for (Index step = first; step < end; step++) {
      take(ahead);
      ahead = fetch(least(step + 1, end - 1));
      if (args.varies) readModel(step, false);
      team.sync();
      const Index item = place * args.steps + step;
      if constexpr (Task == Pass::kFilter) {
        this->foresee();
        writeGaussian(out.forecastMean, out.forecastCovariance, item, this->errors, this->forecast);
      }
      double* const record = keptAt((step - first) * recordSize());
      if (kGoesBack && keepsRecords && Team::kUpdatesAgain) move<true, true>(record);
      this->update([&](double pivot, double square) { cost.add(pivot, square, step >= args.burnIn, step); });
      if (kGoesBack && keepsRecords && !Team::kUpdatesAgain) move<true, true>(record);
      if constexpr (Task == Pass::kFilter) writeGaussian(out.mean, out.covariance, item, mean, covariance);
      this->predict();
    }
  }

  DEVICE void goBack(Index first, Index end) {
    if (first >= end) return;
    Ahead ahead = fetch(end - 1);
#pragma unroll 1
    for (Index step = end - 1; step >= first; step--) {
      move<false, true>(keptAt((step - first) * recordSize()));
      const double* const earlier = keptAt(greatest<Index>(step - first - 2, 0) * recordSize());
      constexpr int kApart = Team::kUpdatesAgain ? 1 : 4;
      for (int i = team.member() * kApart; i < recordSize(); i += team.members() * kApart) prefetchToL2(earlier + i * team.keptStride());
      if (args.varies) readModel(step, false);
      team.sync();
      if constexpr (Team::kUpdatesAgain) {
        take(ahead);
        ahead = fetch(greatest(step - 1, first));
        this->update([](double, double) {});
      }
      this->undoPredict(Task == Pass::kGradients && args.gradients.transition);
      if constexpr (Task == Pass::kSmoother) {
        const Index item = place * args.steps + step;
        this->smooth([&](int j, double value) { put(args.estimates.mean, item * team.m + j, value); },
                     [&](int i, int j, double value) { putCovariance(args.estimates.covariance, item, team.m, i, j, value); });
      }
      this->undoUpdate(step >= args.burnIn, Task == Pass::kGradients, Task == Pass::kGradients && args.gradients.observation);
      if constexpr (Task == Pass::kGradients) {
        if (args.gradients.series) write(args.gradients.series, place * args.steps + step, this->byY);
        if (args.varies) writeGradients(true, place * args.steps + step);
      }
    }
  }

  // Those of the model's operands that vary in time, or those of the others. Their sums then start again.
  DEVICE void writeGradients(bool vary, Index item) {
    const SeriesOperands& operands = args.operands;
    const SeriesGradients& out = args.gradients;
    const auto flush = [&](void* to, const SeriesOperand& operand, auto& sum, bool isSymmetric) {
      if (!to || (operand.stepStride != 0) != vary) return;
      if (!isSymmetric) return write(to, item, sum), this->set(sum, [](int, int) { return 0; });
      team.lowerCells(sum, [&](int i, int j, int) { putSymmetric(to, item, sum.rows, i, j, sum(i, j) / 2), sum(i, j) = 0; });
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

  template <class... X>
  DEVICE void clear(X&... matrices) {
    (this->set(matrices, [](int, int) { return 0; }), ...);
  }

  // The filter has written its steps before it knows of a failure.
  DEVICE void spoilEstimates() {
    const auto spoil = [&](void* to, int size) {
      for (Index i = team.member(); i < args.steps * size; i += team.members()) put(to, place * args.steps * size + i, 0);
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
      args.isFloat ? void(static_cast<float*>(losses)[place] = term) : void(static_cast<double*>(losses)[place] = term);
  }

  DEVICE void run(Total<double>& total, double& failures) {
    scale = 1;
    read(mean, args.operands.initialMean, 0), readSymmetric(covariance, args.operands.initialCovariance, 0);
    if (args.steps > 0) readModel(0, true);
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
        if (Task == Pass::kGradients) scale = GradientScale<double>(args.reduction).at(args.reduction, args.first + place);
        if (cost.failure) scale = notANumber<double>();
        if constexpr (kGoesBack) {
          clear(this->slope, this->curvature, this->byTransition, this->byDrift, this->byProcessNoise, this->byObservation, this->byObservationNoise);
          team.sync();
        }
      }
      if constexpr (kGoesBack) goBack(first, end);
    }
    if constexpr (Task == Pass::kGradients) writeGradients(false, place);
    if constexpr (Task == Pass::kFilter) {
      writeGaussian(args.estimates.nextMean, args.estimates.nextCovariance, place, mean, covariance);
      if (cost.failure) spoilEstimates();
    }
    team.sync();
  }
};

template <class Team, Pass Task>
DEVICE void stateSpace(const StateSpaceArguments& args) {
  SeriesPasses<Team, Task> passes(args);
  Total<double> total;
  double failures = 0;
#pragma unroll 1
  for (passes.place = Team::worker(); passes.place < args.count; passes.place += Team::workers()) passes.run(total, failures);
  double sum = total.value();
  if (!args.reduction.wantsSum() || !gridSum(args.reduction.sums, sum, failures)) return;
  args.isFloat ? args.reduction.storeSum<float>(sum, 0, failures > 0) : args.reduction.storeSum<double>(sum, 0, failures > 0);
}

// The four tasks of one team. A symbol's suffix is its task.
#define SERIES_KERNELS(name, threads, blocks, ...) \
  KERNEL(name##_loss, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kLoss>) \
  KERNEL(name##_gradients, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kGradients>) \
  KERNEL(name##_filter, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kFilter>) \
  KERNEL(name##_smoother, threads, blocks, StateSpaceArguments, stateSpace<__VA_ARGS__, Pass::kSmoother>)
