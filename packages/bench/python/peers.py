"""Times PyTorch or JAX for the benchmark, which starts this script and speaks as src/peers/protocol.ts describes."""

import json
import math
import sys
import time

ROUNDS = 5
MAX_CALLS = 400


def send(message):
    print(json.dumps(message), flush=True)


request = json.loads(sys.stdin.readline())
library, seconds = request["peer"], request["seconds"]
device = "cpu" if request["backend"] in ("cpu", "wasm") else "cuda"

try:
    import operands
    import torch
    import torch_forms

    versions = {"torch": torch.__version__}
    if device == "cuda" and not torch.cuda.is_available():
        raise RuntimeError("PyTorch sees no CUDA device")
    if request["backend"] == "wasm":
        torch.set_num_threads(1)
    if library == "jax":
        import jax_forms

        versions["jax"] = jax_forms.jax.__version__
except (ImportError, RuntimeError) as error:
    send({"unavailable": f"{error}. Name a Python that has it with --python."})
    sys.exit()


def forms_of(job):
    inputs = [operands.generate(spec, seed, device) for seed, spec in enumerate(job["operands"])]
    wait(None)
    if library == "jax":
        return jax_forms.forms(job, inputs)
    return torch_forms.compiled(job, inputs) if library == "torchCompile" else torch_forms.eager(job, inputs)


def wait(results):
    if library == "jax":
        jax_forms.jax.block_until_ready(results)
    if device == "cuda":
        torch.cuda.synchronize()


def wall_seconds(call):
    """The fastest of several rounds, as in src/timing.ts."""
    wait(call())
    best, calls, begin = math.inf, 1, time.perf_counter()
    for round_number in range(1, sys.maxsize):
        start = time.perf_counter()
        for _ in range(calls - 1):
            call()
        wait(call())
        end = time.perf_counter()
        best = min(best, (end - start) / calls)
        if end - begin > seconds * (4 if round_number < 3 else 1):
            return best
        calls = min(MAX_CALLS, math.ceil(seconds / ROUNDS / best))


def kernel_seconds(call, calls):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profile:
        for _ in range(calls):
            call()
        wait(None)
    on_device = (event for event in profile.events() if event.device_type == torch.autograd.DeviceType.CUDA)
    return sum(event.device_time for event in on_device) / calls / 1e6


def time_form(job, call):
    best = wall_seconds(call)
    # Python's own time is not held against PyTorch. A lost trace sums to 0.
    if device == "cuda" and library != "jax" and not job["withHostTime"]:
        best = min(best, kernel_seconds(call, 1 if best > 1e-3 else 4) or best)
    samples = []
    if request["withSamples"]:
        results = call()
        wait(results)
        results = map(torch.from_dlpack, results) if library == "jax" else torch_forms.comparable(job, results)
        samples = [operands.sample(result.detach()) for result in results]
    return {"microseconds": best * 1e6, "samples": samples}


def attempt(action):
    try:
        return action()
    except Exception as error:  # One workload that a library cannot run must not end its others.
        return {"error": f"{type(error).__name__}: {error}"}


def time_job(job):
    forms = attempt(lambda: forms_of(job))
    if "error" in forms:
        return [{"peer": library, "form": library, **forms}]
    return [{"peer": peer, "form": library, **attempt(lambda: time_form(job, call))} for peer, call in forms.items()]


if library != "torch":
    # Compiles now, beside the other peers. An error comes again when the job is timed.
    for job in request["jobs"]:
        attempt(lambda: [wait(call()) for call in forms_of(job).values()])
        torch.cuda.empty_cache()

send({"versions": versions})
if sys.stdin.readline():
    for job in request["jobs"]:
        send({"name": job["name"], "timings": time_job(job)})
