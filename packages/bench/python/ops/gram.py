def gram(x, weights, means):
    centred = x - means[:, None]
    return (centred * weights[..., None]).mT @ centred


def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(None, direct(gram))


def jax_forms(job):
    return {"composed": gram}
