"""Runs an op's forms in PyTorch, eagerly or under torch.compile.

A form is a function of `compiler` and the operands. It does what is not timed, and returns the call that is.
"""

import contextlib
import dataclasses
import functools
import itertools
import sys
from collections.abc import Callable
from unittest import mock

import torch


@dataclasses.dataclass
class Forms:
    built_in: Callable | None
    # The fastest way that we know to build the op from PyTorch's other calls.
    composed: Callable | None = None
    # By name. Without any, the two above are compiled.
    compiled: dict[str, Callable] | None = None


def direct(function):
    def form(compiler, operands):
        run = compiler(function)
        return lambda: run(*operands)

    return form


def with_grad(loss, wrt):
    """The loss and its gradients by autograd, which torch.compile turns into two graphs."""

    def form(compiler, operands):
        run = compiler(loss)
        inputs = [operand.detach().requires_grad_(i in wrt) for i, operand in enumerate(operands)]
        leaves = [inputs[i] for i in wrt]

        def call():
            value = run(*inputs)
            return value, *torch.autograd.grad(value, leaves)

        return call

    return form


def backward_of(forward, arguments=lambda *operands: operands):
    """The first argument is the output's gradient. Autograd keeps what the forward pass saved, so that is not timed."""

    def form(compiler, operands):
        grad_output, *inputs = arguments(*operands)
        leaves = [operand.detach().requires_grad_() for operand in inputs]
        output = compiler(forward)(*leaves)
        return lambda: torch.autograd.grad(output, leaves, grad_output, retain_graph=True)

    return form


def loss_forms(built_in, fusable=None, wrt=(0,)):
    """A loss with its gradients. One graph lets the compiler fuse them, and two are sometimes faster all the same."""
    loss = fusable or built_in

    def one_graph(*operands):
        gradients, value = torch.func.grad_and_value(loss, wrt)(*operands)
        return value, *gradients

    return Forms(
        with_grad(built_in, wrt),
        fusable and with_grad(fusable, wrt),
        {"one graph": direct(one_graph), "two graphs": with_grad(loss, wrt)},
    )


class Eager:
    versions = {"torch": torch.__version__}

    def forms(self, op, job):
        """Yields the peer that each form counts for, its name, and a function from the operands to the call."""
        forms = op.torch_forms(job)
        for peer, name, form in (("torch", "built in", forms.built_in), ("torchComposed", "composed", forms.composed)):
            if form:
                yield peer, name, functools.partial(form, lambda function: function)

    def wait(self, results):
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()

    def tensors(self, results):
        return [results] if torch.is_tensor(results) else list(results)

    def peak_bytes(self, call, device):
        """The most that PyTorch's tensors hold during a call, beyond what they held before it."""
        if device == "cuda":
            torch.cuda.reset_peak_memory_stats()
            before = torch.cuda.memory_allocated()
            self.wait(call())
            return torch.cuda.max_memory_allocated() - before
        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU], profile_memory=True) as profile:
            call()
        changes = [event for event in profile.profiler.kineto_results.events() if event.name() == "[memory]"]
        changes.sort(key=lambda event: event.start_ns())
        return max(itertools.accumulate(event.nbytes() for event in changes))

    # There is nothing to compile.
    compile = None


class Compiled(Eager):
    class Done(Exception):
        pass

    def __init__(self):
        import torch._dynamo.config as dynamo
        import torch._functorch.config as functorch
        import torch._inductor.config as inductor

        # Past these limits, a function that has met many shapes would run uncompiled.
        dynamo.recompile_limit = dynamo.accumulated_recompile_limit = sys.maxsize
        # A backward pass is run many times on what one forward pass saved.
        functorch.donated_buffer = False
        # Otherwise a backward pass is compiled only when it first runs.
        functorch.force_non_lazy_backward_lowering = True
        # The benchmark already starts a process a core.
        inductor.compile_threads = 1
        # A launch configuration that was chosen on a busy GPU must not be inherited.
        inductor.autotune_local_cache = False

    def forms(self, op, job):
        forms = op.torch_forms(job)
        # A graph break is an error, and every shape gets kernels of its own.
        compiler = functools.partial(torch.compile, fullgraph=True, dynamic=False)
        for name, form in (forms.compiled or {"built in": forms.built_in, "composed": forms.composed}).items():
            if form:
                yield "torchCompile", name, functools.partial(form, compiler)

    def compile(self, bind, operands):
        """Stops each call before its first kernel, so that processes that compile together leave the device alone.

        A GPU kernel's first launch times its configurations, and on a CPU their threads would starve each other.
        """
        from torch._inductor.output_code import CompiledFxGraph

        with mock.patch.object(CompiledFxGraph, "__call__", side_effect=Compiled.Done), contextlib.suppress(Compiled.Done):
            bind(operands)()
