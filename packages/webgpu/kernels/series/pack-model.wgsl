// Moves the operands of a model into one buffer, since a shader may bind only eight.
#write packed u32
#include model-in transition
#include model-in drift
#include model-in processNoise
#include model-in observation
#include model-in observationNoise
#include model-in initialMean
#include model-in initialCovariance

fn run(group: u32) {
  transition_pack(group * THREADS + local);
  drift_pack(group * THREADS + local);
  processNoise_pack(group * THREADS + local);
  observation_pack(group * THREADS + local);
  observationNoise_pack(group * THREADS + local);
  initialMean_pack(group * THREADS + local);
  initialCovariance_pack(group * THREADS + local);
}
