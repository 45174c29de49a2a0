// The steps of kalman-steps.cuh for up to 16 states and one number a step, wholly in a warp's registers.
// A matrix lies as the tensor cores leave a product: lane 4g + t has rows g and 8 + g of columns 2t, 2t + 1,
// 8 + 2t and 9 + 2t. With the depth taken in that order, two such matrices are the operands of X·Yᵀ as they
// are. What lies past the last state is 0.
#pragma once

#include "../common/kernel.cuh"

struct WarpTeam {
  static constexpr bool kUpdatesAgain = false;
  static constexpr int p = 1, kFetched = 1;
  const int m;

  DEVICE static int rowOf(int r) { return laneIndex() / 4 + 8 * r; }
  DEVICE static int columnOf(int c) { return laneIndex() % 4 * 2 + c % 2 + c / 2 * 8; }
  template <int N, class Visit>
  DEVICE static void repeat(Visit visit) {
#pragma unroll
    for (int k = 0; k < N; k++) visit(k);
  }

  struct Square {
    double at[2][4];
  };
  // A vector, at the lane's columns or at its rows.
  struct Along {
    double at[4];
  };
  struct Down {
    double at[2];
  };
  struct Number {
    double at;
  };

  DEVICE WarpTeam(int m, int, void*, Index) : m(m) {}
  DEVICE static Index worker() { return blockIdx.x; }
  DEVICE static Index workers() { return gridDim.x; }
  DEVICE static int member() { return threadIdx.x; }
  DEVICE static int members() { return 32; }
  DEVICE static void sync() { __syncwarp(); }
  static constexpr int kKeptStride = 1;
  DEVICE static Index keptStart(Index size) { return worker() * size; }

  DEVICE int columnsOf(const Number&) const { return 1; }
  template <class X>
  DEVICE int columnsOf(const X&) const {
    return m;
  }
  DEVICE int sizeOf(const Square&) const { return m * m; }
  template <class X>
  DEVICE int sizeOf(const X& x) const {
    return columnsOf(x);
  }

  // Calls visit(value, i, j, isOwner). Several lanes hold each number of a vector.
  template <class Visit>
  DEVICE void held(Square& x, Visit visit) const {
    repeat<8>([&](int e) { visit(x.at[e / 4][e % 4], rowOf(e / 4), columnOf(e % 4), true); });
  }
  template <class Visit>
  DEVICE void held(Along& x, Visit visit) const {
    repeat<4>([&](int c) { visit(x.at[c], 0, columnOf(c), laneIndex() < 4); });
  }
  template <class Visit>
  DEVICE void held(Number& x, Visit visit) const {
    visit(x.at, 0, 0, laneIndex() == 0);
  }

  template <class X, class Cell>
  DEVICE void fill(X& x, Cell cell) const {
    held(x, [&](double& value, int i, int j, bool) { value = i < m && j < m ? cell(i, j, i * m + j) : 0; });
  }
  template <class X, class Cell>
  DEVICE void fillSymmetric(X& x, Cell cell) const {
    fill(x, [&](int i, int j, int) {
      return cell(max(i, j), min(i, j), max(i, j) * (max(i, j) + 1) / 2 + min(i, j));
    });
  }
  template <class X, class Visit>
  DEVICE void drain(X& x, Visit visit) const {
    held(x, [&](double value, int i, int j, bool isOwner) {
      if (isOwner && i < m && j < m) visit(value, i, j, i * m + j);
    });
  }
  template <class X, class Visit>
  DEVICE void drainLower(X& x, Visit visit) const {
    drain(x, [&](double value, int i, int j, int) {
      if (j <= i) visit(value, i, j, i * (i + 1) / 2 + j);
    });
  }
};

struct WarpSteps {
  using Team = WarpTeam;
  using Square = Team::Square;
  using Along = Team::Along;
  using Down = Team::Down;
  using Number = Team::Number;

  Team team;
  Square transition, transposed, processNoise, covariance, curvature, byTransition, byProcessNoise;
  Along drift, mean, observation, gain, slope, byDrift, byObservation;
  Number y, observationNoise, errors, forecast, weighted, precision, byY, byObservationNoise;

  DEVICE explicit WarpSteps(const Team& team) : team(team) {}

  template <class Cell>
  DEVICE static Square square(Cell cell) {
    Square out;
    Team::repeat<8>([&](int e) { out.at[e / 4][e % 4] = cell(e / 4, e % 4); });
    return out;
  }
  template <class Cell>
  DEVICE static Along along(Cell cell) {
    return {{cell(0), cell(1), cell(2), cell(3)}};
  }

  // sum + x·yᵀ.
  DEVICE static Square product(const Square& x, const Square& y, Square sum = {}) {
    Team::repeat<8>([&](int e) {
      const int k = e / 2, c = e % 2 * 2;
      mma16x8x4(sum.at[0][c], sum.at[0][c + 1], sum.at[1][c], sum.at[1][c + 1], x.at[0][k], x.at[1][k],
                y.at[e % 2][k]);
    });
    return sum;
  }
  // Of x·yᵀ. Its transpose has the same terms in the same order, so the result is exactly symmetric.
  DEVICE static Square symmetricProduct(const Square& x, const Square& y) {
    const Square one = product(x, y), other = product(y, x);
    return square([&](int r, int c) { return (one.at[r][c] + other.at[r][c]) * 0.5; });
  }
  DEVICE static double sumAlong(const double (&x)[4], const Along& v) {
    double sum = fma(x[0], v.at[0], x[1] * v.at[1]) + fma(x[2], v.at[2], x[3] * v.at[3]);
    sum += __shfl_xor_sync(kWholeWarp, sum, 1);
    return sum + __shfl_xor_sync(kWholeWarp, sum, 2);
  }
  DEVICE static double dot(const Along& u, const Along& v) { return sumAlong(u.at, v); }
  DEVICE static Down apply(const Square& x, const Along& v) {
    return {{sumAlong(x.at[0], v), sumAlong(x.at[1], v)}};
  }
  DEVICE static Along turn(const Down& v) {
    return along([&](int c) { return __shfl_sync(kWholeWarp, v.at[c / 2], 4 * Team::columnOf(c % 2)); });
  }
  // In lane 4g + g / 2, a row and a column meet.
  DEVICE static Down turn(const Along& v) {
    const int g = laneIndex() / 4;
    const auto of = [&](int c) {
      return __shfl_sync(kWholeWarp, g % 2 ? v.at[c + 1] : v.at[c], 4 * g + g / 2);
    };
    return {{of(0), of(2)}};
  }

  DEVICE Along seenObservation(bool isSeen) const {
    return along([&](int c) { return isSeen ? observation.at[c] : 0; });
  }

  DEVICE void noteTransition() {
    transposed =
        product(square([](int r, int c) { return double(Team::rowOf(r) == Team::columnOf(c)); }), transition);
  }

  DEVICE void foresee() {
    errors.at = dot(observation, mean);
    forecast.at = dot(observation, turn(apply(covariance, observation))) + observationNoise.at;
  }

  template <class OnPivot>
  DEVICE void update(OnPivot onPivot) {
    const bool isSeen = !isnan(y.at);
    const Along z = seenObservation(isSeen);
    const Down u = apply(covariance, z);
    const Along cross = turn(u);
    const double noise = isSeen ? observationNoise.at : 1, pivot = dot(z, cross) + noise;
    const double error = isSeen ? y.at - dot(z, mean) : 0, inverse = precision.at = isSeen ? 1 / pivot : 0;
    weighted.at = error * inverse;
    onPivot(pivot, weighted.at * error, isSeen);
    gain = along([&](int c) { return cross.at[c] * inverse; });
    mean = along([&](int c) { return fma(cross.at[c], weighted.at, mean.at[c]); });
    const Square plain =
        square([&](int r, int c) { return fma(u.at[r] * -inverse, cross.at[c], covariance.at[r][c]); });
    const Down left = apply(plain, z);
    covariance = square([&](int r, int c) {
      const double corrected = fma(fma(noise, u.at[r] * inverse, -left.at[r]), gain.at[c], plain.at[r][c]);
      const bool isVariance = r == c / 2 && Team::rowOf(r) == Team::columnOf(c);
      return isVariance && fabs(corrected) < covariance.at[r][c] * 0x1p-100 ? 0 : corrected;
    });
  }

  DEVICE void predict() {
    const Along moved = turn(apply(transition, mean));
    mean = along([&](int c) { return moved.at[c] + drift.at[c]; });
    const Square spread = symmetricProduct(product(transition, covariance), transition);
    covariance = square([&](int r, int c) { return spread.at[r][c] + processNoise.at[r][c]; });
  }

  DEVICE void undoPredict(bool, bool wantsTransition) {
    byDrift = along([&](int c) { return byDrift.at[c] + slope.at[c]; });
    byProcessNoise = square([&](int r, int c) { return byProcessNoise.at[r][c] + curvature.at[r][c]; });
    if (wantsTransition) {
      const Down down = turn(slope);
      byTransition =
          product(product(curvature, transposed), covariance,
                  square([&](int r, int c) { return fma(down.at[r], mean.at[c], byTransition.at[r][c]); }));
    }
    curvature = symmetricProduct(product(transposed, curvature), transposed);
    slope = turn(apply(transposed, slope));
  }

  DEVICE void undoUpdate(double counts, bool couples, bool wantsObservation) {
    const Along z = seenObservation(precision.at != 0), bent = turn(apply(curvature, gain));
    const double w = couples ? weighted.at : 0, throughGain = dot(gain, slope);
    byY.at = fma(weighted.at, counts, throughGain);
    const double byForecast = dot(gain, bent) + (precision.at * counts - w * (byY.at + throughGain));
    byObservationNoise.at += byForecast;
    const Along rest = along([&](int c) { return fma(w, slope.at[c], -bent.at[c]); });
    if (wantsObservation) {
      const Along spread = turn(apply(covariance, rest));
      byObservation = along([&](int c) {
        return byObservation.at[c] + (gain.at[c] * counts - byY.at * mean.at[c] + spread.at[c]);
      });
    }
    const Along byCross = along([&](int c) { return fma(0.5 * byForecast, z.at[c], rest.at[c]); });
    const Down zDown = turn(z), byCrossDown = turn(byCross);
    curvature = square([&](int r, int c) {
      return fma(zDown.at[r], byCross.at[c], fma(byCrossDown.at[r], z.at[c], curvature.at[r][c]));
    });
    slope = along([&](int c) { return fma(-byY.at, z.at[c], slope.at[c]); });
  }

  template <class OnMean, class OnCovariance>
  DEVICE void smooth(OnMean onMean, OnCovariance onCovariance) {
    const Along shift = turn(apply(covariance, slope));
    Along smoothed = along([&](int c) { return mean.at[c] - shift.at[c]; });
    team.drain(smoothed, [&](double value, int, int j, int) { onMean(j, value); });
    const Square gained = product(product(covariance, curvature), covariance);
    Square left = square([&](int r, int c) { return covariance.at[r][c] - gained.at[r][c]; });
    team.drainLower(left, [&](double value, int i, int j, int) { onCovariance(i, j, value); });
  }
};
