def log_det(xp):
    """`xp` is torch or jax.numpy."""
    return lambda factor: 2 * xp.log(factor.diagonal(0, -2, -1)).sum(-1)


def torch_forms(job):
    import torch
    from torch_peer import Forms, direct

    return Forms(None, direct(log_det(torch)))


def jax_forms(job):
    import jax.numpy as jnp

    return {"composed": log_det(jnp)}
