// One step of the Kalman filter, and one of its adjoint, in float64 whatever the data's dtype. With the
// state's mean a and covariance P, observation Z and its noise H:
//   U = Z·P, S = U·Zᵀ + H, K = S⁻¹·U, w = S⁻¹·(y - Z·a), and then a += Uᵀ·w and P -= Uᵀ·K.
#pragma once

#include "series-teams.cuh"

// src/ops/state-space.ts counts the matrices of each shape.
template <class ItsTeam>
struct KalmanSteps {
  using Team = ItsTeam;
  template <Extent Rows, Extent Columns>
  using Matrix = typename Team::template Matrix<Rows, Columns>;
  template <Extent Rows, Extent Columns>
  using Sum = typename Team::template Sum<Rows, Columns>;
  using State = Matrix<kOne, kStates>;
  using Square = Matrix<kStates, kStates>;
  using Seen = Matrix<kOne, kWidth>;
  using SeenSquare = Matrix<kWidth, kWidth>;
  using Gain = Matrix<kWidth, kStates>;

  Team team;
  Square transition{team}, processNoise{team}, covariance{team}, squareWork{team};
  State drift{team}, mean{team}, stateWork{team};
  Gain observation{team}, cross{team}, gainWork{team};
  SeenSquare observationNoise{team}, forecast{team}, eliminator{team};
  Seen y{team}, errors{team}, inverses{team};
  // What an update leaves beside the state: K, w and S⁻¹. They are 0 for a number that is missing.
  Gain gain{team};
  Seen weighted{team};
  SeenSquare precision{team};
  // The gradient by the mean, and twice that by the covariance. So too for the two noises.
  State slope{team};
  Seen byY{team};
  Square curvature{team};
  Sum<kOne, kStates> byDrift{team};
  Sum<kWidth, kStates> byObservation{team};
  Sum<kWidth, kWidth> byObservationNoise{team};
  Sum<kStates, kStates> byTransition{team}, byProcessNoise{team};
  typename Team::Bits seenBits;

  DEVICE explicit KalmanSteps(const Team& team) : team(team) {}

  template <class X, class Cell>
  DEVICE void set(X& x, Cell cell) {
    team.cells(x, [&](int i, int j, int) { x(i, j) = cell(i, j); });
  }
  template <class X, class Cell>
  DEVICE void setSymmetric(X& x, Cell cell) {
    team.lowerCells(x, [&](int i, int j, int) { x(j, i) = x(i, j) = cell(i, j); });
  }
  // start + Σ a(k) · b(k).
  template <class A, class B>
  DEVICE double dot(int count, double start, A a, B b) {
    team.repeat(count, [&](int k) { start = fma(a(k), b(k), start); });
    return start;
  }
#define OVER(count, start, left, right) \
  dot(count, start, [&](int k) { return left; }, [&](int k) { return right; })

  template <class IsSeen>
  DEVICE void noteSeen(IsSeen isSeen) {
    seenBits = 0;
    team.repeat(team.p, [&](int i) { seenBits |= typename Team::Bits(isSeen(i)) << i; });
  }
  DEVICE bool isSeen(int i) const { return seenBits >> i & 1; }
  DEVICE double seenObservation(int i, int j) { return isSeen(i) ? observation(i, j) : 0; }

  DEVICE void noteTransition() {}

  // Leaves the whole observation's mean in `errors`, and its covariance in `forecast`.
  DEVICE void foresee() {
    set(cross, [&](int i, int j) { return OVER(team.m, 0, observation(i, k), covariance(k, j)); });
    set(errors, [&](int, int i) { return OVER(team.m, 0, observation(i, k), mean(k)); });
    team.sync();
    setSymmetric(forecast, [&](int i, int j) {
      return OVER(team.m, observationNoise(i, j), cross(i, k), observation(j, k));
    });
    team.sync();
  }

  DEVICE double inversePivot(int i) { return 1 / forecast(i, i) * isSeen(i); }

  // Finds K, w and S⁻¹ from S = L·D·Lᵀ. `eliminator` becomes L⁻¹.
  template <class OnPivot>
  DEVICE void solve(OnPivot onPivot) {
    if (team.p == 1) {
      const double inverse = inversePivot(0), error = errors(0);
      onPivot(forecast(0, 0), error * inverse * error, isSeen(0));
      set(gain, [&](int, int j) { return cross(0, j) * inverse; });
      if (team.member() == 0) weighted(0) = error * inverse, precision(0, 0) = inverse;
      return team.sync();
    }
    set(eliminator, [](int i, int j) { return double(i == j); });
    team.sync();
    team.repeat(team.p, [&](int k) {
      const double inverse = inversePivot(k), error = errors(k);
      onPivot(forecast(k, k), error * inverse * error, isSeen(k));
      if (team.member() == 0) inverses(k) = inverse;
      team.cells(forecast, [&](int i, int j, int) {
        if (i <= k) return;
        const double factor = forecast(k, i) * inverse;
        if (j <= k) eliminator(i, j) -= factor * eliminator(k, j);
        if (j >= i) forecast(i, j) -= factor * forecast(k, j);
        if (j == i) errors(i) -= factor * error;
      });
      team.sync();
    });
    set(gainWork,
        [&](int i, int j) { return OVER(i, cross(i, j), eliminator(i, k), cross(k, j)) * inverses(i); });
    set(weighted, [&](int, int i) {
      return OVER(team.p - i, 0, eliminator(i + k, i), inverses(i + k) * errors(i + k));
    });
    setSymmetric(precision, [&](int i, int j) {
      return OVER(team.p - i, 0, eliminator(i + k, i), inverses(i + k) * eliminator(i + k, j));
    });
    team.sync();
    set(gain, [&](int i, int j) {
      return OVER(team.p - i - 1, gainWork(i, j), eliminator(i + 1 + k, i), gainWork(i + 1 + k, j));
    });
    team.sync();
  }

  // Calls onPivot(pivot, its term of vᵀS⁻¹v, isSeen) for each number. A missing one has the pivot 1.
  template <class OnPivot>
  DEVICE void update(OnPivot onPivot, bool corrects = true) {
    noteSeen([&](int i) { return !isnan(y(i)); });
    set(cross,
        [&](int i, int j) { return isSeen(i) ? OVER(team.m, 0, observation(i, k), covariance(k, j)) : 0; });
    team.sync();
    set(errors, [&](int, int i) { return isSeen(i) ? OVER(team.m, y(i), -observation(i, k), mean(k)) : 0; });
    setSymmetric(forecast, [&](int i, int j) {
      return isSeen(i) && isSeen(j) ? OVER(team.m, observationNoise(i, j), cross(i, k), observation(j, k))
                                    : double(i == j);
    });
    team.sync();
    solve(onPivot);
    set(mean, [&](int, int j) { return OVER(team.p, mean(j), weighted(k), cross(k, j)); });
    if (!corrects) {
      setSymmetric(covariance,
                   [&](int i, int j) { return OVER(team.p, covariance(i, j), -cross(k, i), gain(k, j)); });
      return team.sync();
    }

    // Joseph's form, as a correction that is 0 but for rounding. It mends what a vague state cancels.
    set(squareWork, [&](int i, int j) { return OVER(team.p, covariance(i, j), -cross(k, i), gain(k, j)); });
    team.sync();
    set(gainWork, [&](int i, int j) {
      const double ofNoise = OVER(team.p, 0, isSeen(k) ? -observationNoise(i, k) : 0, gain(k, j));
      return isSeen(i) ? OVER(team.m, ofNoise, observation(i, k), squareWork(k, j)) : 0;
    });
    team.sync();
    setSymmetric(covariance, [&](int i, int j) {
      const double corrected = OVER(team.p, squareWork(i, j), -gain(k, i), gainWork(k, j));
      // A variance that the data has removed is 0, and not the square of a rounding error.
      return i == j && fabs(corrected) < covariance(i, i) * 0x1p-100 ? 0 : corrected;
    });
    team.sync();
  }

  DEVICE void predict() {
    set(stateWork, [&](int, int i) { return OVER(team.m, drift(i), transition(i, k), mean(k)); });
    team.multiply([&](int i, int k) { return transition(i, k); },
                  [&](int k, int j) { return covariance(k, j); },
                  [&](int i, int j, double sum) { squareWork(i, j) = sum; });
    team.sync();
    set(mean, [&](int, int i) { return stateWork(i); });
    team.multiply([&](int i, int k) { return squareWork(i, k); },
                  [&](int k, int j) { return transition(j, k); },
                  [&](int i, int j, double sum) {
                    if (j <= i) covariance(j, i) = covariance(i, j) = sum + processNoise(i, j);
                  });
    team.sync();
  }

  // These two need what this step's update left. Between them the gradient by the mean is in `stateWork`.
  DEVICE void undoPredict(bool wantsGradients, bool wantsTransition) {
    if (wantsGradients) {
      set(byDrift, [&](int, int i) { return byDrift(i) + slope(i); });
      team.lowerCells(curvature, [&](int i, int j, int) { byProcessNoise(i, j) += curvature(i, j); });
    }
    set(stateWork, [&](int, int j) { return OVER(team.m, 0, slope(k), transition(k, j)); });
    team.multiply([&](int i, int k) { return curvature(i, k); },
                  [&](int k, int j) { return transition(k, j); },
                  [&](int i, int j, double sum) { squareWork(i, j) = sum; });
    team.sync();
    team.multiply([&](int i, int k) { return transition(k, i); },
                  [&](int k, int j) { return squareWork(k, j); },
                  [&](int i, int j, double sum) {
                    if (j <= i) curvature(j, i) = curvature(i, j) = sum;
                  });
    if (wantsTransition) {
      team.multiply([&](int i, int k) { return squareWork(i, k); },
                    [&](int k, int j) { return covariance(k, j); },
                    [&](int i, int j, double sum) { byTransition(i, j) += fma(slope(i), mean(j), sum); });
    }
    team.sync();
  }

  // The step's term has the weight `counts`. With `couples` at 0 the curvature leaves out what comes by way
  // of the mean, and is the information that later steps hold.
  DEVICE void undoUpdate(double counts, bool couples, bool wantsObservation) {
    const auto w = [&](int i) { return couples ? weighted(i) : 0; };
    noteSeen([&](int i) { return precision(i, i) != 0; });
    set(gainWork, [&](int i, int j) { return OVER(team.m, 0, gain(i, k), curvature(k, j)); });
    team.cells(errors, [&](int, int i, int) {
      errors(i) = OVER(team.m, 0, gain(i, k), stateWork(k));
      byY(i) = fma(weighted(i), counts, errors(i));
    });
    team.sync();
    setSymmetric(forecast, [&](int i, int j) {
      const double own = precision(i, j) * counts - (w(i) * byY(j) + errors(i) * w(j));
      const double byForecast = OVER(team.m, own, gainWork(i, k), gain(j, k));
      if (couples) byObservationNoise(i, j) += byForecast;
      return byForecast;
    });
    set(cross, [&](int i, int j) { return w(i) * stateWork(j) - gainWork(i, j); });
    team.sync();
    if (wantsObservation) {
      set(byObservation, [&](int i, int j) {
        return byObservation(i, j) +
               OVER(team.m, gain(i, j) * counts - byY(i) * mean(j), cross(i, k), covariance(k, j));
      });
    }
    set(gainWork,
        [&](int i, int j) { return OVER(team.p, cross(i, j), 0.5 * forecast(i, k), seenObservation(k, j)); });
    set(slope, [&](int, int j) { return OVER(team.p, stateWork(j), -byY(k), seenObservation(k, j)); });
    team.sync();
    setSymmetric(curvature, [&](int i, int j) {
      const double half = OVER(team.p, curvature(i, j), seenObservation(k, i), gainWork(k, j));
      return OVER(team.p, half, seenObservation(k, j), gainWork(k, i));
    });
    team.sync();
  }

  // Between the two undos: calls the two with the state given all of the data.
  template <class OnMean, class OnCovariance>
  DEVICE void smooth(OnMean onMean, OnCovariance onCovariance) {
    team.cells(mean,
               [&](int, int j, int) { onMean(j, OVER(team.m, mean(j), -stateWork(k), covariance(k, j))); });
    team.multiply([&](int i, int k) { return curvature(i, k); },
                  [&](int k, int j) { return covariance(k, j); },
                  [&](int i, int j, double sum) { squareWork(i, j) = sum; });
    team.sync();
    team.multiply([&](int i, int k) { return covariance(i, k); },
                  [&](int k, int j) { return squareWork(k, j); },
                  [&](int i, int j, double sum) {
                    if (j <= i) onCovariance(i, j, covariance(i, j) - sum);
                  });
  }
#undef OVER
};
