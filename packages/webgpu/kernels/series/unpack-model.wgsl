// Moves the gradients of a model out of one buffer.
#read packed u32
#include model-out transition
#include model-out drift
#include model-out processNoise
#include model-out observation
#include model-out observationNoise
#include model-out initialMean
#include model-out initialCovariance

fn run(group: u32) {
  transition_unpack(group * THREADS + local);
  drift_unpack(group * THREADS + local);
  processNoise_unpack(group * THREADS + local);
  observation_unpack(group * THREADS + local);
  observationNoise_unpack(group * THREADS + local);
  initialMean_unpack(group * THREADS + local);
  initialCovariance_unpack(group * THREADS + local);
}
