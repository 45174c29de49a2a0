import torch


def torch_inverse(factor):
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    inverted = torch.linalg.solve_triangular(factor, identity, upper=False)
    return inverted.mH @ inverted


def torch_forms(job):
    from torch_peer import Forms, backward_of, direct

    form = direct if job["op"] == "choleskyInverse" else backward_of
    return Forms(form(lambda factor: torch.cholesky_inverse(factor)), form(torch_inverse))


def jax_inverse(factor):
    import jax.numpy as jnp
    from jax.scipy.linalg import solve_triangular

    identity = jnp.broadcast_to(jnp.eye(factor.shape[-1], dtype=factor.dtype), factor.shape)
    inverted = solve_triangular(factor, identity, lower=True)
    return inverted.conj().mT @ inverted


def jax_forms(job):
    from jax_peer import Backward

    return {"composed": jax_inverse if job["op"] == "choleskyInverse" else Backward(jax_inverse)}
