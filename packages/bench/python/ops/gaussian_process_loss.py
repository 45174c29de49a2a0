from .cholesky_inverse import jax_inverse, torch_inverse
from .kernel_matrix import LENGTHSCALE, by_product

NOISE = 0.1


def closed_form(xp, identity_like, factorise, inverse):
    """`xp` is torch or jax.numpy. No derivative of the kernel matrix is ever built."""

    def loss_and_gradients(values, points):
        batch = len(values)
        kernel = by_product(xp, points, points)
        factor = factorise(kernel + NOISE * identity_like(kernel))
        precision = inverse(factor)
        solved = precision @ values[..., None]
        loss = xp.log(factor.diagonal(0, -2, -1)).sum() + (solved[..., 0] * values).sum() / 2
        weights = (precision - solved * solved.mT) / (2 * batch)
        weighted = weights * kernel
        sums = weighted.sum(-1)[..., None]
        by_lengthscale = 2 * (points * (sums * points - weighted @ points)).sum((0, 1)) / LENGTHSCALE**3
        by_kernel = xp.concatenate([sums.sum()[None], by_lengthscale])
        return loss / batch, solved[..., 0] / batch, by_kernel, weights.diagonal(0, -2, -1).sum()

    return loss_and_gradients


def torch_forms(job):
    import torch
    from torch_peer import Forms, direct

    identity_like = lambda matrix: torch.eye(matrix.shape[-1], dtype=matrix.dtype, device=matrix.device)
    factorise = lambda matrix: torch.linalg.cholesky_ex(matrix).L
    return Forms(None, direct(closed_form(torch, identity_like, factorise, torch_inverse)))


def jax_forms(job):
    import jax

    identity_like = lambda matrix: jax.numpy.eye(matrix.shape[-1], dtype=matrix.dtype)
    factorise = lambda matrix: jax.lax.linalg.cholesky(matrix, symmetrize_input=False)
    return {"closed form": closed_form(jax.numpy, identity_like, factorise, jax_inverse)}
