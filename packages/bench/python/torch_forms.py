"""Each workload in PyTorch: its own call, and the best composition of its other calls."""

import functools
import math

import torch
import torch.nn.functional as F
from operands import FIXED_VARIANCE, POSITIVE_SHARE

REDUCTION_CODES = {"none": 0, "mean": 1, "sum": 2}


def focal(logits, labels):
    positive = labels[:, None] == torch.arange(logits.shape[1], device=logits.device)
    wrongness = torch.where(positive, -logits.float(), logits.float())
    cells = torch.where(positive, 0.25, 0.75) * wrongness.sigmoid().square() * F.softplus(wrongness)
    return cells.sum() / (len(labels) * POSITIVE_SHARE)


def torchvision_focal(logits, labels):
    from torchvision.ops import sigmoid_focal_loss

    targets = (labels[:, None] == torch.arange(logits.shape[1], device=logits.device)).float()
    return sigmoid_focal_loss(logits.float(), targets, reduction="sum") / (len(labels) * POSITIVE_SHARE)


def gaussian(mean, target, variance=None):
    """Without F.gaussian_nll_loss's check of the variance, which waits for the device and stops fusion."""
    variance = mean.new_full((), FIXED_VARIANCE) if variance is None else variance.clamp(min=1e-6)
    return (variance.log() + (mean - target).square() / variance).mean() / 2


def built_in_gaussian(mean, target, variance=FIXED_VARIANCE):
    return F.gaussian_nll_loss(mean, target, variance)


def multivariate(mean, target, covariance):
    normal = torch.distributions.MultivariateNormal(mean, covariance, validate_args=False)
    return -normal.log_prob(target).mean() - mean.shape[-1] * math.log(2 * math.pi) / 2


def with_grad(loss, operands, wrt):
    inputs = [operand.detach().requires_grad_(i in wrt) for i, operand in enumerate(operands)]
    leaves = [operand for operand in inputs if operand.requires_grad]

    def call():
        value = loss(*inputs)
        return value, *torch.autograd.grad(value, leaves)

    return call


def backward_of(forward, grad_output, *operands):
    """Autograd keeps what the forward pass saved, so that pass is not timed."""
    leaves = [operand.detach().requires_grad_() for operand in operands]
    output = forward(*leaves)
    return lambda: torch.autograd.grad(output, leaves, grad_output, retain_graph=True)


def invert_factor(factor):
    identity = torch.eye(factor.shape[-1], dtype=factor.dtype, device=factor.device)
    return torch.linalg.solve_triangular(factor, identity, upper=False)


def inverse(factor):
    inverted = invert_factor(factor)
    return inverted.mH @ inverted


def solve(rhs, factor):
    half = torch.linalg.solve_triangular(factor, rhs, upper=False)
    return torch.linalg.solve_triangular(factor.mH, half, upper=True)


def multivariate_closed_form(mean, target, covariance):
    factor = torch.linalg.cholesky_ex(covariance).L
    precision = inverse(factor)
    residual = (mean - target)[..., None]
    solved = precision @ residual
    count = mean.numel() // mean.shape[-1]
    loss = factor.diagonal(dim1=-2, dim2=-1).log().sum() + (solved * residual).sum() / 2
    return loss / count, solved[..., 0] / count, (precision - solved @ solved.mT) / (2 * count)


LOSSES = {
    # The built-in loss, one that can be fused, and the operands that get gradients.
    "crossEntropyWithGrad": (F.cross_entropy, F.cross_entropy, {0}),
    "focalLossWithGrad": (torchvision_focal, focal, {0}),
    "gaussianNllLossWithGrad": (built_in_gaussian, gaussian, {0, 2}),
}


def eager_forms(job, operands):
    """Gives PyTorch's own call, and a composition or None."""
    op, reduction = job["op"], job.get("variant", "mean")
    a, b, c = (*operands, None, None)[:3]
    if op in LOSSES:
        built_in, composed, wrt = LOSSES[op]
        return with_grad(built_in, operands, wrt), None if composed is built_in else with_grad(composed, operands, wrt)
    match op:
        case "copy":
            out = torch.empty_like(a)
            return lambda: [out.copy_(a)], None
        case "fill":
            return lambda: [a.fill_(1.5)], None
        case "matmul":
            return lambda: [a @ b], None
        case "nllLoss":
            return lambda: [F.nll_loss(a, b, reduction=reduction)], None
        case "nllLossBackward":
            code, total_weight = REDUCTION_CODES[reduction], b.new_full((), len(c))
            return lambda: [torch.ops.aten.nll_loss_backward(a, b, c, None, code, -100, total_weight)], None
        case "nllLossBackward+logSoftmaxBackward":
            return backward_of(lambda logits: F.nll_loss(logits.log_softmax(1), c, reduction=reduction), a, b), None
        case "cholesky":
            return lambda: [torch.linalg.cholesky_ex(a).L], None
        case "choleskyInverse":
            return lambda: [torch.cholesky_inverse(a)], lambda: [inverse(a)]
        case "choleskySolve":
            return lambda: [torch.cholesky_solve(a, b)], lambda: [solve(a, b)]
        case "choleskyBackward":
            return backward_of(lambda matrix: torch.linalg.cholesky_ex(matrix).L, a, b @ b.mH), None
        case "choleskyInverseBackward":
            return backward_of(torch.cholesky_inverse, a, b), backward_of(inverse, a, b)
        case "choleskySolveBackward":
            return backward_of(torch.cholesky_solve, a, b, c), backward_of(solve, a, b, c)
        case "multivariateGaussianNllLossWithGrad":
            return with_grad(multivariate, operands, {0, 2}), lambda: multivariate_closed_form(a, b, c)


def eager(job, operands):
    own, composed = eager_forms(job, operands)
    return {"torch": own, "torchComposed": composed} if composed else {"torch": own}


compile_once = functools.cache(lambda loss: torch.compile(loss, dynamic=False))


def compiled(job, operands):
    _, fusable, wrt = LOSSES[job["op"]]
    return {"torchCompile": with_grad(compile_once(fusable), operands, wrt)}


def comparable(job, results):
    """PyTorch's gradient of a factor has values in the unused triangle too."""
    *others, last = results
    return [*others, last.tril() if job["op"] in ("choleskyInverseBackward", "choleskySolveBackward") else last]
