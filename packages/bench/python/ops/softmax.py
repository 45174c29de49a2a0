def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(direct(lambda logits: logits.softmax(1)))


def jax_forms(job):
    import jax

    return {"built in": lambda logits: jax.nn.softmax(logits.astype("float32"), axis=1).astype(logits.dtype)}
