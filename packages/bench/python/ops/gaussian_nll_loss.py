import math

# As in src/ops/gaussian-nll-loss.ts.
FIXED_VARIANCE = 0.05
EPS = 1e-6


def loss_in(xp, variant):
    """`xp` is torch or jax.numpy. It lacks F.gaussian_nll_loss's check, which waits for the device and stops fusion."""

    def by_number(mean, target):
        return (xp.square(mean - target).mean() / FIXED_VARIANCE + math.log(FIXED_VARIANCE)) / 2

    def by_tensor(mean, target, variance):
        variance = variance.clip(min=EPS)
        return (xp.log(variance) + xp.square(mean - target) / variance).mean() / 2

    def by_logarithm(mean, target, log_variance):
        return (log_variance + xp.square(mean - target) * xp.exp(-log_variance)).mean() / 2

    return {"number": by_number, "tensor": by_tensor, "logVariance": by_logarithm}[variant]


def variant_of(job):
    return job.get("variant", "tensor")


def wrt_of(job):
    return (0,) if variant_of(job) == "number" else (0, 2)


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import loss_forms

    def built_in(mean, target, variance=FIXED_VARIANCE):
        return F.gaussian_nll_loss(mean, target, variance.exp() if variant_of(job) == "logVariance" else variance)

    return loss_forms(built_in, loss_in(torch, variant_of(job)), wrt_of(job))


def jax_forms(job):
    import jax

    return {"autodiff": jax.value_and_grad(loss_in(jax.numpy, variant_of(job)), wrt_of(job))}
