// ln Γ(t + 1) - t · ln t + t for a positive t, by Stirling's series. A t below 4 is first raised by 4.
fn logFactorialRemainder(t: vec4f, logT: vec4f) -> vec4f {
  const HALF_LOG_TWO_PI = 0.918938533;
  let isRaised = t < vec4(4.0);
  let u = select(t, t + 4.0, isRaised);
  let logU = log(u);
  let r = 1.0 / u;
  let series = 0.5 * logU + HALF_LOG_TWO_PI + r * (1.0 / 12.0 + r * r * (r * r * (1.0 / 1260.0) - 1.0 / 360.0));
  let lowering = t * (logU - logT) - log((t + 1.0) * r * (t + 2.0) * r * (t + 3.0) * r) - 4.0;
  return series + only(isRaised, lowering);
}
