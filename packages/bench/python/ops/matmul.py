def product_of(job):
    """For the arrays of either library."""
    variant = job.get("variant")
    transposes_a, transposes_b = (variant in (name, "transposeBoth") for name in ("transposeA", "transposeB"))
    return lambda a, b: (a.mT if transposes_a else a) @ (b.mT if transposes_b else b)


def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(direct(product_of(job)))


def jax_forms(job):
    return {"built in": product_of(job)}
