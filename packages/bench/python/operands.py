"""The numbers of src/operands.ts and the sample places of src/samples.ts, made on the device."""

import functools
import math

import torch

PERIOD = 1_000_003
SEED_STRIDE = 7919
MAX_SAMPLED_SIZE = 2**26
SAMPLE_COUNT = 256
PRIME_STEP = 2_654_435_761


@functools.cache
def table(device):
    i = torch.arange(PERIOD, device=device)
    return ((i * i % PERIOD * 48271 + i * 16807) % PERIOD).double() / PERIOD


def draws(count, seed, device):
    return table(device)[(torch.arange(count, device=device) + (seed + 1) * SEED_STRIDE) % PERIOD]


def one_matrix(spec, seed, device):
    n = spec["shape"][-1]
    is_complex = spec["dtype"] == "complex128"
    parts = draws(n * n * (1 + is_complex), seed, device).view(n, n, -1)
    centred = (parts - 0.5) / n
    below = (torch.view_as_complex(centred) if is_complex else centred[..., 0]).tril(-1)
    lower = below + torch.diag(2 + parts[..., 0].diagonal())
    return lower if spec["kind"] == "factor" else lower + below.mH


def generate(spec, seed, device):
    size, dtype = math.prod(spec["shape"]), getattr(torch, spec["dtype"])
    if spec["kind"] == "labels":
        u = draws(min(size, PERIOD), seed, device)
        u[0] = 0
        period = torch.where(u < spec["share"], (u / spec["share"] * spec["classes"]).floor(), -1)
    elif spec["kind"] == "uniform":
        period = spec["low"] + (spec["high"] - spec["low"]) * draws(min(size, PERIOD), seed, device)
        if dtype.itemsize == 2:
            step = 2 ** math.floor(math.log2(max(-spec["low"], spec["high"]))) / 64
            period = (period / step).floor() * step
    else:
        period = one_matrix(spec, seed, device).flatten()
    return period.to(dtype).repeat(-(-size // len(period)))[:size].view(spec["shape"])


def sample(result):
    if result.numel() > MAX_SAMPLED_SIZE:
        return None
    flat = (torch.view_as_real(result.resolve_conj()) if result.is_complex() else result).flatten()
    places = [i * PRIME_STEP % len(flat) for i in range(min(SAMPLE_COUNT, len(flat)))]
    return [value if math.isfinite(value) else None for value in flat[places].tolist()]
