def torch_forms(job):
    import torch
    from torch_peer import Forms, backward_of, direct

    def two_solves(rhs, factor):
        half = torch.linalg.solve_triangular(factor, rhs, upper=False)
        return torch.linalg.solve_triangular(factor.mH, half, upper=True)

    form = direct if job["op"] == "choleskySolve" else backward_of
    return Forms(form(lambda rhs, factor: torch.cholesky_solve(rhs, factor)), form(two_solves))


def jax_forms(job):
    from jax.scipy.linalg import cho_solve
    from jax_peer import Backward

    def solve(rhs, factor):
        return cho_solve((factor, True), rhs)

    return {"built in": solve if job["op"] == "choleskySolve" else Backward(solve)}
