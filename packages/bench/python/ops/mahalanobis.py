def torch_distances(x, factor, means):
    """A product with the inverse is faster than a solve for so many rows."""
    import torch

    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    whitened = (x - means[:, None]) @ torch.linalg.solve_triangular(factor, identity, upper=False).mT
    return (whitened * whitened).sum(-1)


def jax_distances(x, factor, means):
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    identity = jnp.broadcast_to(jnp.eye(factor.shape[-1], dtype=factor.dtype), factor.shape)
    whitened = (x - means[:, None]) @ solve_triangular(factor, identity, lower=True).mT
    return (whitened * whitened).sum(-1)


def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(None, direct(torch_distances))


def jax_forms(job):
    return {"composed": jax_distances}
