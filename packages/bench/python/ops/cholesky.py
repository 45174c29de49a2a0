def torch_forms(job):
    import torch
    from torch_peer import Forms, backward_of, direct

    def factorise(matrix):
        return torch.linalg.cholesky_ex(matrix).L

    if job["op"] == "cholesky":
        return Forms(direct(factorise))
    return Forms(backward_of(factorise, lambda grad, factor: (grad, factor @ factor.mH)))


def jax_forms(job):
    import jax
    from jax_peer import Backward

    if job["op"] == "cholesky":
        return {"built in": lambda matrix: jax.lax.linalg.cholesky(matrix, symmetrize_input=False)}
    return {"autodiff": Backward(jax.lax.linalg.cholesky, lambda grad, factor: (grad, factor @ factor.mT))}
