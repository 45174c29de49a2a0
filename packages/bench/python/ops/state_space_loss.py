from .kalman_filter import jax_filter, torch_forms  # noqa: F401

COVARIANCES = (2, 4, 6)


def jax_forms(job):
    import jax

    def loss(*operands):
        symmetric = [(x + x.mT) / 2 if i in COVARIANCES else x for i, x in enumerate(operands)]
        return jax.vmap(lambda *one: jax_filter(*one)[-1].sum())(*symmetric).mean()

    return {"autodiff": jax.value_and_grad(loss, tuple(range(7)))}
