// A segment of the steps of some series. It goes forward and, for gradients or the smoother, may then go back.
#include kalman-steps
#switch TASK loss gradients filter smoother
#flag KEEPS_RECORDS TASK == gradients || TASK == smoother
#read series f32
// The model's seven operands, as pack-model.wgsl leaves them.
#read model f32
// For the series and each of those: where it starts, or NONE, its two strides, and where its gradient starts, or NONE.
#param operands array<vec4u, 8>
// A cost and a failure for each series of the call, and then the model's gradients or the filter's next states.
#update results u32
#if TASK == gradients
#read? scales f32
#write? gradSeries f32
#elif TASK != loss
#write? means f32
#write? covariances f32
#endif
#if TASK == filter
#write? forecastMeans f32
#write? forecastCovariances f32
#endif
#param first u32
#param count u32
#param firstPlace u32
#param steps u32
#param burnIn u32
#param constant f32
#param firstStep u32
#param segment u32
// The checkpoints that it starts from and leaves, or NONE.
#param before u32
#param after u32
#param goesBack bool

const SERIES = 0u;
const TRANSITION = 1u;
const DRIFT = 2u;
const PROCESS_NOISE = 3u;
const OBSERVATION = 4u;
const OBSERVATION_NOISE = 5u;
const INITIAL_MEAN = 6u;
const INITIAL_COVARIANCE = 7u;

// Among the series of the call.
fn place() -> u32 { return params.firstPlace + worker; }
fn varies(operand: u32) -> bool { return params.operands[operand].z != 0u; }
fn lower(x: Matrix, c: u32) -> u32 { return max(c / x.rows, c % x.rows) * x.rows + min(c / x.rows, c % x.rows); }

fn fetch(to: Matrix, operand: u32, step: u32, isSymmetric: bool) {
  let given = params.operands[operand];
  let start = given.x + (params.first + place()) * given.y + step * given.z;
  for (var c = member(); c < sizeOf(to); c += MEMBERS) {
    if (operand == SERIES) {
      setEntry(to, c, series_load(start + c));
    } else {
      setEntry(to, c, select(model_load(start + select(c, lower(to, c), isSymmetric)), 0.0, given.x == NONE));
    }
  }
}

fn readStep(step: u32, readsAll: bool) {
  fetch(observed(), SERIES, step, false);
  if (readsAll || varies(TRANSITION)) { fetch(transition(), TRANSITION, step, false); }
  if (readsAll || varies(DRIFT)) { fetch(drift(), DRIFT, step, false); }
  if (readsAll || varies(PROCESS_NOISE)) { fetch(processNoise(), PROCESS_NOISE, step, true); }
  if (readsAll || varies(OBSERVATION)) { fetch(observation(), OBSERVATION, step, false); }
  if (readsAll || varies(OBSERVATION_NOISE)) { fetch(observationNoise(), OBSERVATION_NOISE, step, true); }
  meet();
}

// Gives the place after it. A member reads back only what it wrote itself.
fn transfer(x: Matrix, at: u32, saves: bool) -> u32 {
  for (var c = member(); c < sizeOf(x); c += MEMBERS) {
    if (saves) { kept[keptAt(at + c)] = entry(x, c); } else { setEntry(x, c, kept[keptAt(at + c)]); }
  }
  return at + sizeOf(x);
}
fn stateSize() -> u32 { return m() * (m() + 1u); }
fn recordSize() -> u32 { return stateSize() + p() * (m() + 1u + p()); }
fn recordAt(step: u32) -> u32 { return stateSize() + select(0u, step * recordSize(), KEEPS_RECORDS); }
fn checkpointAt(index: u32) -> u32 { return recordAt(params.segment) + index * stateSize(); }
fn transferState(at: u32, saves: bool) -> u32 { return transfer(covariance(), transfer(mean(), at, saves), saves); }
fn transferRecord(step: u32, saves: bool) {
  _ = transfer(certainty(), transfer(weighted(), transfer(gain(), transferState(recordAt(step), saves), saves), saves), saves);
}
fn transferAdjoint(saves: bool) { _ = transfer(curvature(), transfer(slope(), 0u, saves), saves); }

fn result(at: u32) -> f32 { return bitcast<f32>(results[at]); }
fn setResult(at: u32, value: f32) { results[at] = bitcast<u32>(value); }
fn unlessFailed(value: f32) -> f32 { return select(value, nan(), failure != 0u); }

// Exactly symmetric, with no negative variance.
fn covarianceEntry(x: Matrix, c: u32) -> f32 {
  let value = entry(x, lower(x, c));
  return unlessFailed(select(value, 0.0, (c / x.rows == c % x.rows) & (value < 0.0)));
}

#if TASK == filter || TASK == smoother
fn writeState(step: u32, spread: Matrix) {
  let item = place() * params.steps + step;
  for (var c = member(); c < m(); c += MEMBERS) { means[item * m() + c] = unlessFailed(entry(mean(), c)); }
  for (var c = member(); c < m() * m(); c += MEMBERS) { covariances[item * m() * m() + c] = covarianceEntry(spread, c); }
}
#endif

#if TASK == filter
fn writeForecast(step: u32) {
  let item = place() * params.steps + step;
  for (var c = member(); c < p(); c += MEMBERS) { forecastMeans[item * p() + c] = unlessFailed(entry(errors(), c)); }
  for (var c = member(); c < p() * p(); c += MEMBERS) { forecastCovariances[item * p() * p() + c] = covarianceEntry(forecast(), c); }
}

fn finishFilter() {
  let nextMean = params.operands[INITIAL_MEAN].w + place() * m();
  let nextCovariance = params.operands[INITIAL_COVARIANCE].w + place() * m() * m();
  for (var c = member(); c < m(); c += MEMBERS) { setResult(nextMean + c, unlessFailed(entry(mean(), c))); }
  for (var c = member(); c < m() * m(); c += MEMBERS) { setResult(nextCovariance + c, covarianceEntry(covariance(), c)); }
  // It has written steps before it knew of the failure.
  for (var step = 0u; step < failure / 2u; step++) {
    writeForecast(step);
    writeState(step, covariance());
  }
}
#endif

#if TASK == gradients
fn gradientOf(value: f32) -> f32 { return unlessFailed(unlessZero(vec4(scales_load(params.first + place())), vec4(value)).x); }

// To an operand that varies in time if `step` is one, and otherwise to one that does not, which `adds` to what later
// segments left. The sum then starts again.
fn flush(sum: Matrix, operand: u32, step: u32, adds: bool, isSymmetric: bool) {
  if (params.operands[operand].w == NONE || varies(operand) != (step != NONE)) { return; }
  let start = params.operands[operand].w + select(place() * params.steps + step, place(), step == NONE) * sizeOf(sum);
  for (var c = member(); c < sizeOf(sum); c += MEMBERS) {
    var value = gradientOf(select(entry(sum, c), 0.5 * entry(sum, lower(sum, c)), isSymmetric));
    if (adds) { value += result(start + c); }
    setResult(start + c, value);
  }
  meet();
  clear(sum);
}

fn flushModel(step: u32, adds: bool) {
  flush(byTransition(), TRANSITION, step, adds, false);
  flush(byDrift(), DRIFT, step, adds, false);
  flush(byProcessNoise(), PROCESS_NOISE, step, adds, true);
  flush(byObservation(), OBSERVATION, step, adds, false);
  flush(byObservationNoise(), OBSERVATION_NOISE, step, adds, true);
}
#endif

#if KEEPS_RECORDS
fn goBack(count: u32, isLast: bool) {
  clear(slope());
  clear(curvature());
  clear(byTransition());
  clear(byDrift());
  clear(byProcessNoise());
  clear(byObservation());
  clear(byObservationNoise());
  if (!isLast) { transferAdjoint(false); }
  meet();
  #loop done count
  let step = params.firstStep + count - 1u - done;
  transferRecord(count - 1u - done, false);
  readStep(step, false);
  undoPredict();
#if TASK == smoother
  smoothen();
  writeState(step, squareWork(2u));
  undoUpdate(1.0, 0.0);
#else
  undoUpdate(f32(step >= params.burnIn), 1.0);
  for (var c = member(); c < p() * params.gradSeries; c += MEMBERS) {
    gradSeries[(place() * params.steps + step) * p() + c] = gradientOf(entry(byObserved(), c));
  }
  flushModel(step, false);
#endif
  #end
  transferAdjoint(true);
#if TASK == gradients
  flushModel(NONE, !isLast);
  flush(slope(), INITIAL_MEAN, NONE, false, false);
  flush(curvature(), INITIAL_COVARIANCE, NONE, false, true);
#endif
}
#endif

fn run(group: u32) {
  worker = select(group, group * THREADS + local, MEMBERS == 1u);
#if MATRICES == inRegisters
  if (worker >= params.workers || place() >= params.count) { return; }
#endif
  let count = min(params.segment, params.steps - params.firstStep);
  let isLast = params.firstStep + count == params.steps;
  if (params.before == NONE) {
    fetch(mean(), INITIAL_MEAN, 0u, false);
    fetch(covariance(), INITIAL_COVARIANCE, 0u, true);
  } else {
    _ = transferState(checkpointAt(params.before), false);
  }
  let isAgain = params.goesBack != 0u && !isLast;
  if (params.firstStep > 0u || isAgain) { failure = results[2u * place() + 1u]; }
  meet();

  #loop done count
  let step = params.firstStep + done;
  readStep(step, done == 0u);
#if TASK == filter
  foresee();
  writeForecast(step);
#endif
  update(step, step >= params.burnIn, params.constant);
  if (params.goesBack != 0u) { transferRecord(done, true); }
#if TASK == filter
  writeState(step, covariance());
#endif
  predict();
  #end
  if (params.after != NONE) { _ = transferState(checkpointAt(params.after), true); }
  if (!isAgain && member() == 0u) {
    setResult(2u * place(), unlessFailed(cost.total + select(0.0, result(2u * place()), params.firstStep > 0u)));
    results[2u * place() + 1u] = failure;
  }
#if TASK == filter
  if (isLast) { finishFilter(); }
#elif KEEPS_RECORDS
  if (params.goesBack != 0u) { goBack(count, isLast); }
#endif
}
