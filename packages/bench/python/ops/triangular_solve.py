def torch_solve(rhs, factor):
    import torch

    return torch.linalg.solve_triangular(factor, rhs, upper=False)


def jax_solve(rhs, factor):
    from jax.scipy.linalg import solve_triangular

    return solve_triangular(factor, rhs, lower=True)


def torch_forms(job):
    from torch_peer import Forms, direct

    return Forms(direct(torch_solve))


def jax_forms(job):
    return {"built in": jax_solve}
