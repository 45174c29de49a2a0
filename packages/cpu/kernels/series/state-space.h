// The passes over time of the loss, the filter and the smoother. Going back needs what each update left.
// That is kept for a segment of the steps at a time, and computed again from a checkpoint for the others.
#pragma once

#include "../losses/loss.h"
#include "kalman-steps.h"
#include "series-lanes.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct SeriesOperands {
  SeriesOperand series, transition, drift, process_noise, observation, observation_noise, initial_mean,
      initial_covariance;
};

// @arguments
struct SeriesGradients {
  void* series;
  void* transition;
  void* drift;
  void* process_noise;
  void* observation;
  void* observation_noise;
  void* initial_mean;
  void* initial_covariance;
};

// @arguments
struct StateEstimates {
  void* mean;
  void* covariance;
  // The smoother has none of these.
  void* forecast_mean;
  void* forecast_covariance;
  void* next_mean;
  void* next_covariance;
};

// @arguments
enum class SeriesTask : int32_t { kLoss, kGradients, kFilter, kSmoother };

// @arguments
struct StateSpace {
  SeriesTask task;
  Dtype dtype;
  Index first, count, steps, states, width, burn_in;
  double constant;
  SeriesOperands operands;
  SeriesGradients gradients;
  StateEstimates estimates;
  Reduction reduction;
  // What the steps of a segment may take.
  double segment_bytes;
  // For each series its cost, and 0 or the step at which it failed.
  double* outcomes;
  void* loss;
  int32_t* info;

  bool goes_back() const { return task == SeriesTask::kGradients || task == SeriesTask::kSmoother; }
};

template <class Algebra>
class SeriesPasses : KalmanSteps<Algebra> {
  using Steps = KalmanSteps<Algebra>;
  using N = typename Algebra::Number;

 public:
  static constexpr int kSeries = sizeof(N) / sizeof(double);

  SeriesPasses(const StateSpace& plan, Arena& arena) : Steps(arena), plan_(plan) {
    for_record([&](auto& part) { record_size_ += part.rows * part.stride; });
    for_state([&](auto& part) { state_size_ += part.rows * part.stride; });
    const double fitting = plan.segment_bytes / (record_size_ * sizeof(N));
    const double least = sqrt(splat(double(plan.steps)))[0] + 1;
    segment_ = plan.goes_back() ? Index(min(max(fitting, least), plan.steps + 1.0)) : plan.steps + 1;
    records_ = reinterpret_cast<N*>(arena.next);
  }

  // Of the records and checkpoints, which follow the arena's matrices.
  double bytes() const {
    return plan_.goes_back()
               ? (double(segment_) * record_size_ + double(plan_.steps / segment_) * state_size_) * sizeof(N)
               : 0;
  }

  // Takes the series from `place` on among those of the call.
  void run(Index place) {
    const SeriesOperands& operands = plan_.operands;
    lanes_ = {plan_.dtype == Dtype::kFloat32, kSeries, int(min<Index>(kSeries, plan_.count - place)),
              plan_.first + place, place};
    for (double& scale : scales_) scale = 1;
    read(this->mean, operands.initial_mean, 0),
        read(this->covariance, operands.initial_covariance, 0, Form::kSymmetric);
    if (plan_.steps > 0) read_model<true>(0, true);
    const Index last = plan_.steps / segment_;
    for (Index segment = 0; segment <= last; segment++) {
      if (segment < last) save_state(segment);
      go_forward(segment, plan_.goes_back() && segment == last);
    }
    conclude();
    if (plan_.task == SeriesTask::kFilter) write_next();
    if (!plan_.goes_back()) return;
    for (Index segment = last; segment >= 0; segment--) {
      if (segment < last) restore_state(segment), go_forward(segment, true);
      go_back(segment);
    }
    if (plan_.task == SeriesTask::kGradients) write_gradients(-1);
  }

 private:
  template <class M>
  static LOGLIK_INLINE LaneView view(M& matrix) {
    return {reinterpret_cast<double*>(&matrix(0, 0)), matrix.rows, matrix.columns, matrix.stride};
  }

  template <class M>
  LOGLIK_INLINE void read(M& to, const SeriesOperand& from, Index step, Form form = Form::kGeneral) {
    lanes_.read(view(to), from, step, form);
  }

  template <class M>
  LOGLIK_INLINE void write(void* to, Index steps, Index step, M& from, Form form = Form::kGeneral) {
    lanes_.write(to, steps, step, view(from), form, form == Form::kSymmetric ? half_scales_ : scales_);
  }

  template <bool kForward>
  LOGLIK_INLINE void read_model(Index step, bool reads_all) {
    const SeriesOperands& from = plan_.operands;
    const auto is_due = [&](const SeriesOperand& operand)
                            LOGLIK_LAMBDA { return LOGLIK_UNLIKELY(reads_all | (operand.step_stride != 0)); };
    if (is_due(from.transition)) {
      read(this->transition.matrix, from.transition, step);
      if (!from.transition.step_stride) this->transition.index();
    }
    if (is_due(from.observation)) read(this->observation, from.observation, step);
    if (!kForward) return;
    if (is_due(from.drift) && from.drift.memory) read(this->drift, from.drift, step);
    if (is_due(from.process_noise)) read(this->process_noise, from.process_noise, step, Form::kSymmetric);
    if (is_due(from.observation_noise))
      read(this->observation_noise, from.observation_noise, step, Form::kSymmetric);
  }

  template <class Visit>
  LOGLIK_INLINE void for_state(Visit visit) {
    visit(this->mean), visit(this->covariance);
  }
  template <class Visit>
  LOGLIK_INLINE void for_record(Visit visit) {
    for_state(visit), visit(this->gain), visit(this->weighted), visit(this->precision);
  }

  // Gives a visitor that copies matrices to or from consecutive memory.
  template <bool kSaves>
  static LOGLIK_INLINE auto mover(N*& memory) {
    return [&](auto& part) LOGLIK_LAMBDA {
      const int size = part.rows * part.stride;
      double *own = reinterpret_cast<double*>(&part(0, 0)), *kept = reinterpret_cast<double*>(memory);
      if constexpr (sizeof(part) % sizeof(N) == 0 && kSame<decltype(part.data), N[sizeof(part) / sizeof(N)]>)
        __builtin_memcpy(kSaves ? kept : own, kSaves ? own : kept, sizeof(part));
      else
        copy(kSaves ? kept : own, kSaves ? own : kept, size * kSeries);
      memory += size;
    };
  }

  N* checkpoint(Index segment) const { return records_ + segment_ * record_size_ + segment * state_size_; }
  void save_state(Index segment) {
    N* memory = checkpoint(segment);
    for_state(mover<true>(memory));
  }
  void restore_state(Index segment) {
    N* memory = checkpoint(segment);
    for_state(mover<false>(memory));
  }

  LOGLIK_NOINLINE void go_forward(Index segment, bool keeps_records) {
    const StateEstimates& out = plan_.estimates;
    const Index steps = plan_.steps;
    const bool filters = plan_.task == SeriesTask::kFilter;
    N* record = records_;
    for (Index step = segment * segment_, end = step + min(segment_, steps - step); step < end; step++) {
      read(this->y, plan_.operands.series, step);
      read_model<true>(step, false);
      if (LOGLIK_UNLIKELY(filters)) write_forecast(step);
      const auto outcome = this->update();
      if (step >= plan_.burn_in) cost_.add(outcome.twice_cost * 0.5 + outcome.seen * plan_.constant);
      const N pivot = outcome.bad_pivot, place = Steps::of(step + 1.0);
      failure_ = ((failure_ != 0) | (pivot == 1)) ? failure_ : pivot - pivot == 0 ? place : -place;
      if (keeps_records) for_record(mover<true>(record));
      if (LOGLIK_UNLIKELY(filters))
        write(out.mean, steps, step, this->mean),
            write(out.covariance, steps, step, this->covariance, Form::kCovariance);
      this->predict();
    }
  }

  LOGLIK_NOINLINE void write_forecast(Index step) {
    this->foresee();
    write(plan_.estimates.forecast_mean, plan_.steps, step, this->seen_work);
    write(plan_.estimates.forecast_covariance, plan_.steps, step, this->forecast, Form::kCovariance);
  }

  void write_next() {
    write(plan_.estimates.next_mean, 1, 0, this->mean);
    write(plan_.estimates.next_covariance, 1, 0, this->covariance, Form::kCovariance);
  }

  // Notes the outcomes, and sets the scales of what is still to be written.
  void conclude() {
    const N costs = cost_.value();
    const Reduction& reduction = plan_.reduction;
    for (int lane = 0; lane < lanes_.count; lane++) {
      const double failure = reinterpret_cast<const double*>(&failure_)[lane];
      double* outcome = plan_.outcomes + 2 * (lanes_.place + lane);
      outcome[0] = failure != 0 ? kNaN<double> : reinterpret_cast<const double*>(&costs)[lane],
      outcome[1] = failure;
      if (plan_.task == SeriesTask::kGradients)
        scales_[lane] = reduction.has_uniform_scale()
                            ? reduction.uniform_scale()
                            : read_number(reduction.grad_output.tensor, lanes_.first + lane);
      if (failure != 0) scales_[lane] = kNaN<double>;
      half_scales_[lane] = scales_[lane] / 2;
    }
  }

  LOGLIK_NOINLINE void go_back(Index segment) {
    const Index first = segment * segment_;
    const bool smooths = plan_.task == SeriesTask::kSmoother;
    for (Index step = first + min(segment_, plan_.steps - first) - 1; step >= first; step--) {
      N* record = records_ + (step - first) * record_size_;
      for_record(mover<false>(record));
      read_model<false>(step, false);
      this->undo_predict(plan_.gradients.transition);
      if (LOGLIK_UNLIKELY(smooths)) write_smoothed(step);
      this->undo_update(step >= plan_.burn_in, !smooths, plan_.gradients.observation);
      write_gradients(step);
    }
  }

  LOGLIK_NOINLINE void write_smoothed(Index step) {
    this->smooth();
    write(plan_.estimates.mean, plan_.steps, step, this->mean);
    write(plan_.estimates.covariance, plan_.steps, step, this->covariance, Form::kCovariance);
  }

  // Those of the operands that vary in time, or with a step of -1 those of the others.
  LOGLIK_INLINE void write_gradients(Index step) {
    const SeriesOperands& operands = plan_.operands;
    const SeriesGradients& out = plan_.gradients;
    const auto flush = [&](void* to, const SeriesOperand& operand, auto& sum, Form form) LOGLIK_LAMBDA {
      if (!to || (operand.step_stride != 0) != (step >= 0)) return;
      write(to, step < 0 ? 1 : plan_.steps, max<Index>(step, 0), sum, form);
      this->clear(sum);
    };
    flush(out.series, operands.series, this->by_y, Form::kGeneral);
    flush(out.transition, operands.transition, this->by_transition, Form::kGeneral);
    flush(out.drift, operands.drift, this->by_drift, Form::kGeneral);
    flush(out.process_noise, operands.process_noise, this->by_process_noise, Form::kSymmetric);
    flush(out.observation, operands.observation, this->by_observation, Form::kGeneral);
    flush(out.observation_noise, operands.observation_noise, this->by_observation_noise, Form::kSymmetric);
    flush(out.initial_mean, operands.initial_mean, this->slope, Form::kGeneral);
    flush(out.initial_covariance, operands.initial_covariance, this->curvature, Form::kSymmetric);
  }

  const StateSpace& plan_;
  SeriesLanes lanes_{};
  Index record_size_ = 0, state_size_ = 0, segment_;
  N* records_;
  Sum<N> cost_{};
  N failure_{};
  double scales_[kSeries] = {}, half_scales_[kSeries] = {};
};

// False if the kernel must return.
template <class Algebra>
bool run_series(Context& context, const StateSpace& plan) {
  using Passes = SeriesPasses<Algebra>;
  const auto arena_at = [&](void* memory) {
    return Arena{{1, int(plan.states), int(plan.width)}, uintptr_t(memory)};
  };
  Arena measure = arena_at(nullptr);
  const double kept_bytes = Passes(plan, measure).bytes();
  const Index matrix_bytes = measure.next, groups = divide_up(plan.count, Passes::kSeries);
  const double size = max(plan.states, plan.width),
               step_nanoseconds = (30 + size * size * (2 + size / 16)) * (plan.goes_back() ? 3 : 1);
  const Schedule schedule = context.schedule(groups, step_nanoseconds * groups * (plan.steps + 1.0));
  const Index lines = saturate((matrix_bytes + kept_bytes) / kCacheLine + 1);
  char* workspace = context.workspace<char>(double(schedule.workers) * lines * kCacheLine);
  if (!workspace) return false;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    // A covariance that the data removes decays through the subnormal numbers.
    [[maybe_unused]] FlushTinyResults<float> flush;
    char* memory = workspace + worker * lines * kCacheLine;
    for (Index group = begin; group < end; group++) {
      __builtin_memset(memory, 0, matrix_bytes);
      Arena arena = arena_at(memory);
      Passes(plan, arena).run(group * Passes::kSeries);
    }
  });
  return true;
}

// Browsers download every copy of the steps, so WebAssembly has only the commonest sizes.
#if defined(__wasm__)
constexpr int kMostSmallWidth = 1;
constexpr bool kHasLaneSeries = false;
#else
constexpr int kMostSmallWidth = 2;
constexpr bool kHasLaneSeries = true;
#endif
constexpr int kMostSmallStates = 4;

bool run_small_series(Context& context, const StateSpace& plan);
bool run_lane_series(Context& context, const StateSpace& plan);

}  // namespace loglik::LOGLIK_ISA
