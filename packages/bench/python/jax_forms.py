"""The losses and the forward Cholesky ops in JAX, each under jit."""

import functools
import os

# Other peers share the card.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
from jax.scipy.linalg import cho_solve, solve_triangular
from operands import FIXED_VARIANCE, POSITIVE_SHARE

jax.config.update("jax_enable_x64", True)
# The default multiplies float32 matrices in TF32, which has 10 bits of precision.
jax.config.update("jax_default_matmul_precision", "highest")


def cross_entropy(logits, labels):
    logits = logits.astype("float32")
    picked = jnp.take_along_axis(logits, labels[:, None], axis=1)
    return (jax.nn.logsumexp(logits, axis=1, keepdims=True) - picked).mean()


def focal(logits, labels):
    positive = labels[:, None] == jnp.arange(logits.shape[1])
    wrongness = jnp.where(positive, -logits, logits).astype("float32")
    weight = jnp.where(positive, jnp.float32(0.25), jnp.float32(0.75))
    cells = weight * jax.nn.sigmoid(wrongness) ** 2 * jax.nn.softplus(wrongness)
    return cells.sum() / (len(labels) * POSITIVE_SHARE)


def gaussian(mean, target, variance=FIXED_VARIANCE):
    variance = jnp.maximum(variance, 1e-6).astype("float32")
    return (jnp.log(variance) + (mean - target) ** 2 / variance).mean() / 2


def inverse(factor):
    identity = jnp.broadcast_to(jnp.eye(factor.shape[-1], dtype=factor.dtype), factor.shape)
    inverted = solve_triangular(factor, identity, lower=True)
    return inverted.conj().mT @ inverted


@functools.cache
def jitted(op, variant):
    function = {
        "crossEntropyWithGrad": jax.value_and_grad(cross_entropy),
        "focalLossWithGrad": jax.value_and_grad(focal),
        "gaussianNllLossWithGrad": jax.value_and_grad(gaussian, (0, 2) if variant == "tensor" else 0),
        "cholesky": lambda matrix: jax.lax.linalg.cholesky(matrix, symmetrize_input=False),
        "choleskyInverse": inverse,
        "choleskySolve": lambda rhs, factor: cho_solve((factor, True), rhs),
    }.get(op)
    return function and jax.jit(lambda *operands: jax.tree.leaves(function(*operands)))


def forms(job, operands):
    function = jitted(job["op"], job.get("variant"))
    if not function:
        return {}
    arrays = [jax.dlpack.from_dlpack(operand) for operand in operands]
    return {"jax": lambda: function(*arrays)}
