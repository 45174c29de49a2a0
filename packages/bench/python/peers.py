"""Times PyTorch or JAX for the benchmark, which starts this script and speaks as src/peers/protocol.ts describes."""

import ctypes
import functools
import importlib
import json
import os
import platform
import re
import sys

from timing import median_seconds

# Of glibc's mallopt.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8
# The profiler is given about this much work, in at most this many calls.
PROFILED_SECONDS, MAX_PROFILED_CALLS = 2e-3, 10


def send(message):
    print(json.dumps(message), flush=True)


def set_malloc(option, value):
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(option, value)


def keep_freed_memory():
    """loglik pools its memory. By default, a peer's every large result is mapped afresh and faulted in."""
    set_malloc(M_MMAP_MAX, 0)
    set_malloc(M_TRIM_THRESHOLD, -1)


request = json.loads(sys.stdin.readline())
device = "cpu" if request["backend"] in ("cpu", "wasm") else "cuda"
os.environ["JAX_PLATFORMS"] = device
# Other peers share the card.
os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"
if device == "cpu":
    # Only the main arena can keep large blocks.
    set_malloc(M_ARENA_MAX, 1)

try:
    import operands
    import torch

    if device == "cuda" and not torch.cuda.is_available():
        raise RuntimeError("PyTorch sees no CUDA device")
    torch.set_num_threads(request["threads"])
    if request["peer"] == "jax":
        from jax_peer import Jax as Library
    elif request["peer"] == "torchCompile":
        from torch_peer import Compiled as Library
    else:
        from torch_peer import Eager as Library
    library = Library()
except (ImportError, RuntimeError) as error:
    send({"unavailable": f"{error}. Name a Python that has it with --python."})
    sys.exit()


def forms_of(job):
    module = re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", job["family"])
    return list(library.forms(importlib.import_module(f"ops.{module}"), job))


def operands_of(job):
    made = [operands.generate(spec, seed, device) for seed, spec in enumerate(job["operands"])]
    if device == "cuda":
        torch.cuda.synchronize()
    return made


def kernel_seconds(call, wait, calls):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls - 1):
            call()
        wait(call())
    events = profile.profiler.kineto_results.events()
    on_device = (event for event in events if event.device_type() == torch.autograd.DeviceType.CUDA)
    return sum(event.duration_ns() for event in on_device) / calls / 1e9


def first_samples(job, call):
    results = call()
    library.wait(results)
    if not request["withSamples"]:
        return []
    *others, last = (result.detach() for result in library.tensors(results))
    # PyTorch's gradient of a factor has values in the unused triangle too.
    is_factor_gradient = job["op"] in ("choleskyInverseBackward", "choleskySolveBackward")
    return [operands.sample(result) for result in (*others, last.tril() if is_factor_gradient else last)]


def time_form(job, bind, inputs):
    call = bind(inputs())
    samples = first_samples(job, call)
    seconds = median_seconds(call, library.wait, request["seconds"])
    # Python's own time is not held against a peer. A lost trace sums to 0.
    if device == "cuda" and not job["withHostTime"]:
        calls = max(1, min(MAX_PROFILED_CALLS, int(PROFILED_SECONDS / seconds)))
        seconds = min(seconds, kernel_seconds(call, library.wait, calls) or seconds)
    timing = {"microseconds": seconds * 1e6, "samples": samples}
    if job["measuresMemory"] and library.peak_bytes:
        timing["peakBytes"] = library.peak_bytes(call, device)
    return timing


def attempt(action):
    try:
        return action()
    except Exception as error:  # One workload that a library cannot run must not end its others.
        return {"error": f"{type(error).__name__}: {error}"}


def compile_job(job, forms):
    """An error comes again when the job is timed."""
    inputs = functools.cache(lambda: operands_of(job))
    for _, _, bind in forms:
        attempt(lambda: library.compile(bind, inputs()))


def time_job(job, forms):
    inputs = functools.cache(lambda: operands_of(job))
    return [{"peer": peer, "form": name, **attempt(lambda: time_form(job, bind, inputs))} for peer, name, bind in forms]


work = [(job, forms_of(job)) for job in request["jobs"]]
if library.compile:
    for job, forms in work:
        compile_job(job, forms)
        torch.cuda.empty_cache()
# The profiler takes a second to start, and slows every launch from then on, so small calls come before it.
if device == "cuda" and not any(job["withHostTime"] for job, _ in work):
    kernel_seconds(lambda: torch.zeros(1, device=device), lambda _: torch.cuda.synchronize(), 1)

send({"versions": library.versions})
if sys.stdin.readline():
    if device == "cpu":
        keep_freed_memory()
    for job, forms in work:
        send({"name": job["name"], "timings": time_job(job, forms)})
# Tearing the libraries down in order takes seconds.
os._exit(0)
