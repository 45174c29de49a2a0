// One step of the Kalman filter, and one of its adjoint, in float64 whatever the data's dtype. Vectors are
// rows. With the state's mean a and covariance P, observation Z and its noise H:
//   U = Z·P, S = U·Zᵀ + H, K = S⁻¹·U, w = S⁻¹·(y - Z·a), and then a += w·U and P -= Uᵀ·K.
#pragma once

#include "../common/sum.h"
#include "small-matrices.h"

namespace loglik::LOGLIK_ISA {

template <class Algebra>
struct KalmanSteps : Algebra {
  using N = typename Algebra::Number;
  using A = Algebra;
  template <Extent kRows, Extent kColumns>
  using Matrix = typename Algebra::template Matrix<kRows, kColumns>;
  using State = Matrix<kOne, kStates>;
  using Square = Matrix<kStates, kStates>;
  using Seen = Matrix<kOne, kWidth>;
  using SeenSquare = Matrix<kWidth, kWidth>;
  using Gain = Matrix<kWidth, kStates>;

  Arena& arena;
  Seen y{arena};
  typename Algebra::Transition transition{arena};
  State drift{arena}, mean{arena};
  Square process_noise{arena}, covariance{arena};
  Gain observation{arena};
  SeenSquare observation_noise{arena};

  // What an update leaves beside the state: K, w and S⁻¹. They are 0 for a number that is missing.
  Gain gain{arena};
  Seen weighted{arena};
  SeenSquare precision{arena};

  // The gradient by the mean, and twice that by the covariance. So too for the two noises.
  State slope{arena}, by_drift{arena};
  Square curvature{arena}, by_transition{arena}, by_process_noise{arena};
  Seen by_y{arena};
  Gain by_observation{arena};
  SeenSquare by_observation_noise{arena};

  State state_work{arena};
  Square square_work{arena};
  Seen seen_work{arena};
  SeenSquare forecast{arena}, seen_noise{arena}, eliminator{arena};
  Gain seen_observation{arena}, cross{arena}, gain_work{arena};

  explicit KalmanSteps(Arena& arena) : arena(arena) {}

  static LOGLIK_INLINE N of(double value) { return value - N{}; }

  template <class M>
  static LOGLIK_INLINE void assign(M& to, const M& from) {
    A::by_rows(to, from, from, [](int, auto x, auto) LOGLIK_LAMBDA { return x; });
  }
  template <class M>
  static LOGLIK_INLINE void add(M& to, const M& term) {
    A::by_rows(to, to, term, [](int, auto x, auto more) LOGLIK_LAMBDA { return x + more; });
  }
  template <class M>
  static LOGLIK_INLINE void clear(M& to) {
    A::by_rows(to, to, to, [](int, auto x, auto) LOGLIK_LAMBDA { return decltype(x){}; });
  }

  // Leaves the whole observation's mean in `seen_work`, and its covariance in `forecast`.
  LOGLIK_INLINE void foresee() {
    A::dots(seen_work, mean, observation);
    A::product(cross, Zero{}, observation, covariance);
    A::dots(forecast, cross, observation);
    add(forecast, observation_noise);
  }

  struct Outcome {
    // ln det S + vᵀS⁻¹v, and the count of observed numbers.
    N twice_cost, seen;
    // The first pivot that is not positive and finite, or 1.
    N bad_pivot;
  };

  LOGLIK_INLINE Outcome update() {
    const auto is_seen = [&](int i) LOGLIK_LAMBDA { return y(0, i) == y(0, i); };
    mask_observation(is_seen);
    A::product(cross, Zero{}, seen_observation, covariance);
    A::dots(forecast, cross, seen_observation);
    A::dots(seen_work, mean, seen_observation);
    A::set(seen_noise, [&](int i, int j) LOGLIK_LAMBDA {
      const N noise = (is_seen(i) && is_seen(j)) ? observation_noise(i, j) : of(i == j);
      return forecast(i, j) += noise, noise;
    });
    A::set(seen_work,
           [&](int, int i) LOGLIK_LAMBDA { return is_seen(i) ? y(0, i) - seen_work(0, i) : of(0); });
    const Outcome outcome = solve(is_seen);
    A::product(mean, mean, weighted, cross);

    // Joseph's form, as a correction that is 0 but for rounding. It mends what a vague state cancels.
    A::set(state_work, [&](int, int i) LOGLIK_LAMBDA { return covariance(i, i); });
    A::template outer<-1>(covariance, covariance, cross, gain);
    A::product(gain_work, Zero{}, seen_observation, covariance);
    A::template product<-1>(gain_work, gain_work, seen_noise, gain);
    A::template outer<-1>(covariance, covariance, gain, gain_work);
    // A variance that the data has removed is 0, and not the square of a rounding error.
    for (int i = 0; i < covariance.rows; i++) {
      const N variance = covariance(i, i), noise = state_work(0, i) * 0x1p-100;
      covariance(i, i) = ((variance < noise) & (variance > -noise)) ? of(0) : variance;
    }
    return outcome;
  }

  LOGLIK_INLINE void predict() {
    A::dots(state_work, mean, transition.matrix);
    A::by_rows(mean, state_work, drift, [](int, auto x, auto more) LOGLIK_LAMBDA { return x + more; });
    transition.template apply<false>(square_work, Zero{}, covariance);
    A::transpose(square_work);
    transition.template apply<false>(covariance, process_noise, square_work);
    A::symmetrize(covariance);
  }

  // These two need what this step's update left.
  LOGLIK_INLINE void undo_predict(bool wants_transition) {
    add(by_drift, slope), add(by_process_noise, curvature);
    transition.template apply<true>(square_work, Zero{}, curvature);
    A::transpose(square_work);
    if (wants_transition) {
      A::outer(by_transition, by_transition, slope, mean);
      A::product(by_transition, by_transition, square_work, covariance);
    }
    transition.template apply<true>(curvature, Zero{}, square_work);
    A::product(state_work, Zero{}, slope, transition.matrix);
    assign(slope, state_work);
  }

  // The step's term has the weight `counts`. Without `couples` the curvature leaves out what comes by way of
  // the mean, and is the information that later steps hold.
  LOGLIK_INLINE void undo_update(double counts, bool couples, bool wants_observation) {
    mask_observation([&](int i) LOGLIK_LAMBDA { return precision(i, i) != 0; });
    A::product(gain_work, Zero{}, gain, curvature);
    A::dots(seen_work, slope, gain);
    A::dots(forecast, gain_work, gain);
    A::set(by_y, [&](int, int i) LOGLIK_LAMBDA { return weighted(0, i) * counts + seen_work(0, i); });
    if (!couples) clear(weighted);
    A::set(forecast, [&](int i, int j) LOGLIK_LAMBDA {
      return forecast(i, j) +
             (precision(i, j) * counts - (weighted(0, i) * by_y(0, j) + seen_work(0, i) * weighted(0, j)));
    });
    add(by_observation_noise, forecast);
    A::template outer<-1>(gain_work, gain_work, weighted, slope);
    if (wants_observation) {
      A::by_rows(by_observation, by_observation, gain,
                 [&](int, auto x, auto k) LOGLIK_LAMBDA { return x + k * counts; });
      A::template product<-1>(by_observation, by_observation, gain_work, covariance);
      A::template outer<-1>(by_observation, by_observation, by_y, mean);
    }
    A::by_rows(gain_work, gain_work, gain_work, [](int, auto x, auto) LOGLIK_LAMBDA { return x * -2.0; });
    A::product(gain_work, gain_work, forecast, seen_observation);
    A::outer(curvature, curvature, seen_observation, gain_work);
    A::symmetrize(curvature);
    A::template product<-1>(slope, slope, by_y, seen_observation);
  }

  // Between the two undos: turns the state into that given all of the data.
  LOGLIK_INLINE void smooth() {
    A::template product<-1>(mean, mean, slope, covariance);
    A::product(square_work, Zero{}, curvature, covariance);
    A::template product<-1>(by_transition, covariance, covariance, square_work);
    assign(covariance, by_transition);
  }

 private:
  template <class IsSeen>
  LOGLIK_INLINE void mask_observation(IsSeen is_seen) {
    A::by_rows(seen_observation, observation, observation,
               [&](int i, auto z, auto) LOGLIK_LAMBDA { return is_seen(i) ? z : decltype(z){}; });
  }

  static LOGLIK_INLINE N log_of(N x) {
    if constexpr (kSame<N, double>)
      return log(splat(x))[0];
    else
      return log(x);
  }

  // With S = L·D·Lᵀ, `eliminator` becomes L⁻¹ and `forecast` D⁻¹·L⁻¹. The errors are in `seen_work`.
  template <class IsSeen>
  LOGLIK_INLINE Outcome solve(IsSeen is_seen) {
    const int p = forecast.rows;
    Outcome outcome{of(0), of(0), of(1)};
    A::set(eliminator, [](int i, int j) LOGLIK_LAMBDA { return of(i == j); });
    for (int k = 0; k < p; k++) {
      const N pivot = forecast(k, k), inverse = is_seen(k) ? 1 / pivot : of(0), error = seen_work(0, k);
      const auto is_sound = (pivot >= kSmallestNormal<double>)&(pivot < kInfinity<double>);
      outcome.bad_pivot = (is_sound | (outcome.bad_pivot != 1)) ? outcome.bad_pivot : pivot;
      outcome.twice_cost += log_of(pivot) + error * inverse * error;
      outcome.seen += is_seen(k) ? of(1) : of(0);
      for (int i = k + 1; i < p; i++) {
        const N factor = forecast(k, i) * inverse;
        for (int j = i; j < p; j++) forecast(i, j) -= factor * forecast(k, j);
        for (int j = 0; j <= k; j++) eliminator(i, j) -= factor * eliminator(k, j);
        seen_work(0, i) -= factor * error;
      }
      for (int j = 0; j < p; j++) forecast(k, j) = eliminator(k, j) * inverse;
    }
    if (p == 1) {
      const N inverse = precision(0, 0) = forecast(0, 0);
      weighted(0, 0) = seen_work(0, 0) * inverse;
      A::by_rows(gain, cross, cross, [&](int, auto u, auto) LOGLIK_LAMBDA { return u * inverse; });
      return outcome;
    }
    A::product(weighted, Zero{}, seen_work, forecast);
    A::outer(precision, Zero{}, eliminator, forecast);
    A::product(gain_work, Zero{}, eliminator, cross);
    A::outer(gain, Zero{}, forecast, gain_work);
    return outcome;
  }
};

}  // namespace loglik::LOGLIK_ISA
