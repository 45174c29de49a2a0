"""Runs an op's forms in JAX, each under jit. A form is a function of the operands, or a `Backward`."""

import dataclasses
import functools
import getpass
import os
import tempfile
from collections.abc import Callable

import jax
import torch

jax.config.update("jax_enable_x64", True)
# The default multiplies float32 matrices in TF32, which has 10 bits of precision.
jax.config.update("jax_default_matmul_precision", "highest")
# Handing each call to another thread costs a small one more than its work.
jax.config.update("jax_cpu_enable_async_dispatch", False)
# As torch.compile does by default, it keeps what it has compiled for the next run.
if not jax.config.jax_compilation_cache_dir:
    jax.config.update("jax_compilation_cache_dir", os.path.join(tempfile.gettempdir(), f"jax_{getpass.getuser()}"))
jax.config.update("jax_persistent_cache_min_compile_time_secs", 0)


@dataclasses.dataclass
class Backward:
    """The first argument is the output's gradient. As for PyTorch, the forward pass is not timed."""

    forward: Callable
    arguments: Callable = lambda *operands: operands


class Awaited(functools.partial):
    def __call__(self):
        return jax.block_until_ready(super().__call__())


def jitted(form):
    """Gives a function from the operands to the call."""
    if not isinstance(form, Backward):
        run = jax.jit(form)
        return lambda arrays: functools.partial(run, *arrays)

    @jax.jit
    def forward(*arrays):
        grad_output, *inputs = form.arguments(*arrays)
        return jax.vjp(form.forward, *inputs)[1], grad_output

    backward = jax.jit(lambda pullback, grad_output: pullback(grad_output))
    return lambda arrays: functools.partial(backward, *forward(*arrays))


class Jax:
    versions = {"jax": jax.__version__}
    peak_bytes = None

    def forms(self, op, job):
        # Queued solves would take all of the CPU's threads, and then wait for a free one for ever.
        kinds = {operand["kind"] for operand in job["operands"]}
        solves = bool(kinds & {"factor", "covariance"}) or job["family"] == "gaussianProcessLoss"
        waits = solves and jax.default_backend() == "cpu" and not job["withHostTime"]
        for name, form in op.jax_forms(job).items():
            yield "jax", name, functools.partial(self._bind, jitted(form), waits)

    def _bind(self, bind, waits, operands):
        call = bind([jax.dlpack.from_dlpack(operand) for operand in operands])
        return Awaited(call.func, *call.args) if waits else call

    def compile(self, bind, operands):
        """It runs nothing, since JAX would keep that memory while the other peers are timed."""
        call = bind(operands)
        call.func.lower(*call.args).compile()

    def wait(self, results):
        jax.block_until_ready(results)

    def tensors(self, results):
        return [torch.from_dlpack(result) for result in jax.tree.leaves(results)]
