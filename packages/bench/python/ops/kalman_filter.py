def torch_forms(job):
    """PyTorch has no loop over time but Python's."""
    from torch_peer import Forms

    return Forms(None)


def jax_filter(series, transition, process_noise, observation, observation_noise, mean, covariance):
    """Of one series. For each step: the state, the forecast, and the error, its precision, the gain and the cost."""
    import jax
    import jax.numpy as jnp

    transition, process_noise, observation, observation_noise = transition[0], process_noise[0], observation[0], observation_noise[0]

    def invert(s):
        if len(s) > 2:
            return jnp.linalg.inv(s), jnp.linalg.det(s)
        if len(s) == 1:
            return 1 / s, s[0, 0]
        determinant = s[0, 0] * s[1, 1] - s[0, 1] * s[1, 0]
        return (jnp.trace(s) * jnp.eye(2, dtype=s.dtype) - s) / determinant, determinant

    def step(state, y):
        mean, covariance = state
        cross = observation @ covariance
        forecast = observation @ mean, cross @ observation.T + observation_noise
        error, (precision, determinant) = y - forecast[0], invert(forecast[1])
        gain = precision @ cross
        mean, covariance = mean + error @ gain, covariance - cross.T @ gain
        cost = (jnp.log(determinant) + error @ precision @ error) / 2
        ahead = transition @ mean, transition @ covariance @ transition.T + process_noise
        return ahead, (mean, covariance, *forecast, error, precision, gain, cost)

    return jax.lax.scan(step, (mean, covariance), series)[1]


def jax_forms(job):
    import jax

    return {"scan": jax.vmap(lambda *operands: jax_filter(*operands)[:4])}
