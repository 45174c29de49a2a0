def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(direct(lambda logits: logits.float().logsumexp(1)))


def jax_forms(job):
    import jax

    return {"built in": lambda logits: jax.nn.logsumexp(logits.astype("float32"), axis=1)}
