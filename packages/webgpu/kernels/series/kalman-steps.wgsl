// One step of the Kalman filter, and one of its adjoint. Vectors are rows. With the state's mean a and covariance P,
// observation Z and its noise H: U = Z·P, S = U·Zᵀ + H, K = S⁻¹·U, w = S⁻¹·(y - Z·a), and then a += w·U.
// P takes Joseph's form, A·P·Aᵀ + Kᵀ·H·K with A = I - Kᵀ·Z, in which a vague state does not cancel.
#include series-team
#include sum

// src/ops/state-space.ts counts the matrices of each shape.
fn square(k: u32) -> Matrix { return dense(k * m() * m(), m(), m()); }
fn state(k: u32) -> Matrix { return dense(square(9u).start + k * m(), 1u, m()); }
fn wide(k: u32) -> Matrix { return dense(state(5u).start + k * p() * m(), p(), m()); }
fn seenSquare(k: u32) -> Matrix { return dense(wide(6u).start + k * p() * p(), p(), p()); }
fn seenRow(k: u32) -> Matrix { return dense(seenSquare(6u).start + k * p(), 1u, p()); }

fn transition() -> Matrix { return square(0u); }
fn processNoise() -> Matrix { return square(1u); }
fn covariance() -> Matrix { return square(2u); }
fn squareWork(k: u32) -> Matrix { return square(3u + k); }
fn drift() -> Matrix { return state(0u); }
fn mean() -> Matrix { return state(1u); }
fn stateWork() -> Matrix { return state(2u); }
fn observation() -> Matrix { return wide(0u); }
fn seenObservation() -> Matrix { return wide(1u); }
fn crossed() -> Matrix { return wide(2u); }
fn gainWork() -> Matrix { return wide(3u); }
fn observationNoise() -> Matrix { return seenSquare(0u); }
fn seenNoise() -> Matrix { return seenSquare(1u); }
fn forecast() -> Matrix { return seenSquare(2u); }
fn eliminator() -> Matrix { return seenSquare(3u); }
fn observed() -> Matrix { return seenRow(0u); }
fn errors() -> Matrix { return seenRow(1u); }
// What an update leaves beside the state: K, w and S⁻¹. They are 0 for a number that is missing.
fn gain() -> Matrix { return wide(4u); }
fn weighted() -> Matrix { return seenRow(2u); }
fn certainty() -> Matrix { return seenSquare(4u); }
// The gradient by the mean, and twice that by the covariance. So too for the two noises.
fn slope() -> Matrix { return state(3u); }
fn curvature() -> Matrix { return square(6u); }
fn byObserved() -> Matrix { return seenRow(3u); }
fn byTransition() -> Matrix { return square(7u); }
fn byDrift() -> Matrix { return state(4u); }
fn byProcessNoise() -> Matrix { return square(8u); }
fn byObservation() -> Matrix { return wide(5u); }
fn byObservationNoise() -> Matrix { return seenSquare(5u); }

// Of the updates so far. `failure` is as matrix-fault.wgsl has it, with the step for the place.
var<private> cost: Sum;
var<private> failure: u32;

fn isSeen(i: u32) -> bool { return !isNan(entry(observed(), i)); }

fn maskObservation() {
  for (var c = member(); c < p() * m(); c += MEMBERS) {
    setEntry(seenObservation(), c, select(0.0, entry(observation(), c), isSeen(c / m())));
  }
}

// Leaves the whole observation's mean in `errors`, and its covariance in `forecast`.
fn foresee() {
  multiply(errors(), mean(), turned(observation()));
  multiply(crossed(), observation(), covariance());
  meet();
  addProduct(forecast(), observationNoise(), 1.0, crossed(), turned(observation()));
  meet();
}

// With S = L·D·Lᵀ, `eliminator` becomes L⁻¹ and `forecast` D⁻¹·L⁻¹.
fn eliminate(step: u32, counts: bool, constant: f32) {
  for (var k = 0u; k < p(); k++) {
    let pivot = cell(forecast(), k, k);
    let inverse = select(0.0, divide(1.0, pivot), isSeen(k));
    let error = entry(errors(), k);
    if (failure == 0u && bitcast<u32>(pivot) - 0x800000u >= 0x7f000000u) { failure = 2u * (step + 1u) + u32(!isFinite(pivot)); }
    if (counts && isSeen(k)) { cost = plus(cost, 0.5 * (log(pivot) + error * inverse * error) + constant); }
    for (var c = member(); c < p() * p(); c += MEMBERS) {
      let i = c / p();
      let j = c % p();
      if (i <= k) { continue; }
      let factor = cell(forecast(), k, i) * inverse;
      if (j <= k) { setEntry(eliminator(), c, entry(eliminator(), c) - factor * cell(eliminator(), k, j)); }
      if (j >= i) { setEntry(forecast(), c, entry(forecast(), c) - factor * cell(forecast(), k, j)); }
      if (j == i) { setEntry(errors(), i, entry(errors(), i) - factor * error); }
    }
    meet();
    for (var j = member(); j < p(); j += MEMBERS) { setEntry(forecast(), k * p() + j, cell(eliminator(), k, j) * inverse); }
  }
  meet();
}

fn update(step: u32, counts: bool, constant: f32) {
  maskObservation();
  for (var c = member(); c < p() * p(); c += MEMBERS) {
    let identity = f32(c / p() == c % p());
    setEntry(eliminator(), c, identity);
    setEntry(seenNoise(), c, select(identity, entry(observationNoise(), c), isSeen(c / p()) & isSeen(c % p())));
  }
  meet();
  multiply(crossed(), seenObservation(), covariance());
  for (var i = member(); i < p(); i += MEMBERS) {
    setEntry(errors(), i, select(0.0, entry(observed(), i) - dotOf(mean(), 0u, turned(seenObservation()), i), isSeen(i)));
  }
  meet();
  addProduct(forecast(), seenNoise(), 1.0, crossed(), turned(seenObservation()));
  meet();
  eliminate(step, counts, constant);
  multiply(weighted(), errors(), forecast());
  multiply(certainty(), turned(eliminator()), forecast());
  multiply(gainWork(), eliminator(), crossed());
  meet();
  multiply(gain(), turned(forecast()), gainWork());
  addProduct(mean(), mean(), 1.0, weighted(), crossed());
  meet();
  for (var c = member(); c < m() * m(); c += MEMBERS) {
    setEntry(squareWork(0u), c, opaque(f32(c / m() == c % m()) - dotOf(turned(gain()), c / m(), seenObservation(), c % m())));
  }
  multiply(gainWork(), seenNoise(), gain());
  meet();
  multiply(squareWork(1u), squareWork(0u), covariance());
  meet();
  for (var c = member(); c < m() * m(); c += MEMBERS) {
    let left = dotOf(squareWork(1u), c / m(), turned(squareWork(0u)), c % m());
    // A variance that the data has removed is 0, and not the square of a rounding error.
    let isRemoved = (c / m() == c % m()) & (abs(left) < entry(covariance(), c) * 0x1p-42f);
    setEntry(covariance(), c, select(left, 0.0, isRemoved) + dotOf(turned(gain()), c / m(), gainWork(), c % m()));
  }
  meet();
}

fn predict() {
  addProduct(stateWork(), drift(), 1.0, mean(), turned(transition()));
  multiply(squareWork(0u), transition(), covariance());
  meet();
  assign(mean(), stateWork());
  addProduct(squareWork(1u), processNoise(), 1.0, squareWork(0u), turned(transition()));
  meet();
  symmetrize(covariance(), squareWork(1u));
  meet();
}

// These two need what this step's update left. Between them the gradient by the mean is in `stateWork`.
fn undoPredict() {
  addScaled(byDrift(), 1.0, slope());
  addScaled(byProcessNoise(), 1.0, curvature());
  addProduct(byTransition(), byTransition(), 1.0, turned(slope()), mean());
  multiply(stateWork(), slope(), transition());
  multiply(squareWork(0u), curvature(), transition());
  meet();
  addProduct(byTransition(), byTransition(), 1.0, squareWork(0u), covariance());
  multiply(curvature(), turned(transition()), squareWork(0u));
  meet();
}

// The step's term has the weight `counts`. With `couples` at 0 the curvature leaves out what comes by way of the mean,
// and is the information that later steps hold.
fn undoUpdate(counts: f32, couples: f32) {
  maskObservation();
  multiply(gainWork(), gain(), curvature());
  multiply(errors(), stateWork(), turned(gain()));
  assign(byObserved(), errors());
  addScaled(byObserved(), counts, weighted());
  meet();
  for (var c = member(); c < p() * p(); c += MEMBERS) {
    let i = c / p();
    let j = c % p();
    let coupled = entry(weighted(), i) * entry(byObserved(), j) + entry(errors(), i) * entry(weighted(), j);
    setEntry(forecast(), c, dotOf(gainWork(), i, turned(gain()), j) + counts * entry(certainty(), c) - couples * coupled);
  }
  addScaled(byObservationNoise(), 1.0, forecast());
  addProduct(crossed(), gainWork(), -couples, turned(weighted()), stateWork());
  meet();
  addScaled(byObservation(), counts, gain());
  addProduct(byObservation(), byObservation(), -1.0, crossed(), covariance());
  addProduct(byObservation(), byObservation(), -1.0, turned(byObserved()), mean());
  addProduct(gainWork(), crossed(), -0.5, forecast(), seenObservation());
  addProduct(slope(), stateWork(), -1.0, byObserved(), seenObservation());
  meet();
  addProduct(squareWork(0u), curvature(), -2.0, turned(seenObservation()), gainWork());
  meet();
  symmetrize(curvature(), squareWork(0u));
  meet();
}

// Between the two undos: leaves the state given all of the data in `mean` and the last of `squareWork`.
fn smoothen() {
  addProduct(mean(), mean(), -1.0, stateWork(), covariance());
  multiply(squareWork(1u), curvature(), covariance());
  meet();
  addProduct(squareWork(2u), covariance(), -1.0, covariance(), squareWork(1u));
  meet();
}
