LENGTHSCALE = 2


def by_differences(xp, a, b):
    return xp.exp((((a[:, :, None] - b[:, None]) / LENGTHSCALE) ** 2).sum(-1) / -2)


def by_product(xp, a, b):
    """Faster, but it loses accuracy far from the origin."""
    a, b = a / LENGTHSCALE, b / LENGTHSCALE
    return xp.exp(a @ b.mT - (a * a).sum(-1)[:, :, None] / 2 - (b * b).sum(-1)[:, None] / 2)


def torch_forms(job):
    import torch
    from torch_peer import Forms, direct

    product, differences = (direct(lambda a, b, form=form: form(torch, a, b)) for form in (by_product, by_differences))
    return Forms(None, product, {"product": product, "differences": differences})


def jax_forms(job):
    import jax.numpy as jnp

    return {"product": lambda a, b: by_product(jnp, a, b), "differences": lambda a, b: by_differences(jnp, a, b)}
