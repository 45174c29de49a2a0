from .kalman_filter import jax_filter, torch_forms  # noqa: F401


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def smooth(*operands):
        transition, observation = operands[1][0], operands[3][0]

        def step(later, filtered):
            mean, covariance, _, _, error, precision, gain, _ = filtered
            score, information = later[0] @ transition, transition.T @ later[1] @ transition
            kept = jnp.eye(len(mean), dtype=mean.dtype) - gain.T @ observation
            weighing = precision @ observation
            earlier = score @ kept + error @ weighing, kept.T @ information @ kept + observation.T @ weighing
            return earlier, (mean + covariance @ score, covariance - covariance @ information @ covariance)

        nothing = jnp.zeros_like(operands[5]), jnp.zeros_like(operands[6])
        return jax.lax.scan(step, nothing, jax_filter(*operands), reverse=True)[1]

    return {"scan": jax.vmap(smooth)}
