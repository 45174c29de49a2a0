def torch_forms(job):
    import torch
    from torch_peer import Forms, backward_of, direct

    def two_solves(rhs, factor):
        half = torch.linalg.solve_triangular(factor, rhs, upper=False)
        return torch.linalg.solve_triangular(factor.mH, half, upper=True)

    form = direct if job["op"] == "choleskySolve" else backward_of
    return Forms(form(lambda rhs, factor: torch.cholesky_solve(rhs, factor)), form(two_solves))


def jax_forms(job):
    import jax
    from jax.scipy.linalg import cho_solve
    from jax_peer import Backward

    def solve(rhs, factor):
        return cho_solve((factor, True), rhs)

    if job["op"] == "choleskySolve":
        return {"built in": solve}

    def forward(rhs, factor):
        solution = solve(rhs, factor)
        return solution, (solution, factor)

    def backward(saved, grad_output):
        solution, factor = saved
        grad = solve(grad_output, factor)
        outer = grad @ solution.mT
        return grad, -(outer + outer.mT) @ factor

    # Automatic differentiation makes more solves, side by side, which deadlock on a CPU of few cores.
    closed = jax.custom_vjp(solve)
    closed.defvjp(forward, backward)
    forms = {"closed form": Backward(closed)}
    return forms if jax.default_backend() == "cpu" else {**forms, "built in": Backward(solve)}
