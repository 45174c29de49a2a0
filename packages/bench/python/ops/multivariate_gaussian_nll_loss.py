import math

from .cholesky_inverse import jax_inverse, torch_inverse
from .mahalanobis import jax_distances, torch_distances


def closed_form(xp, factorise, inverse):
    """`xp` is torch or jax.numpy."""

    def loss_and_gradients(mean, target, covariance):
        factor = factorise(covariance)
        precision = inverse(factor)
        residual = (mean - target)[..., None]
        solved = precision @ residual
        count = math.prod(mean.shape[:-1])
        loss = xp.log(factor.diagonal(0, -2, -1)).sum() + (solved * residual).sum() / 2
        return loss / count, solved[..., 0] / count, (precision - solved * solved.mT) / (2 * count)

    return loss_and_gradients


def broadcast_form(xp, factorise, distances):
    def loss(means, x, covariances):
        factor = factorise(covariances[:, 0])
        return xp.log(factor.diagonal(0, -2, -1)).sum(-1).mean() + distances(x, factor, means[:, 0]).mean() / 2

    return loss


def torch_forms(job):
    import torch
    from torch_peer import Forms, direct, with_grad

    def built_in(mean, target, covariance):
        normal = torch.distributions.MultivariateNormal(mean, covariance, validate_args=False)
        return -normal.log_prob(target).mean() - mean.shape[-1] * math.log(2 * math.pi) / 2

    def factorise(matrix):
        return torch.linalg.cholesky_ex(matrix).L

    if job["op"] == "multivariateGaussianNllLoss":
        composed = direct(broadcast_form(torch, factorise, torch_distances))
        return Forms(direct(built_in), composed, {"composed": composed})
    composed = direct(closed_form(torch, factorise, torch_inverse))
    return Forms(with_grad(built_in, (0, 2)), composed, {"composed": composed})


def jax_forms(job):
    import jax

    def factorise(matrix):
        return jax.lax.linalg.cholesky(matrix, symmetrize_input=False)

    if job["op"] == "multivariateGaussianNllLoss":
        return {"composed": broadcast_form(jax.numpy, factorise, jax_distances)}
    return {"closed form": closed_form(jax.numpy, factorise, jax_inverse)}
