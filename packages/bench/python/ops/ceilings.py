"""The copy, fill and product whose rates set the floors."""

import torch
from torch_peer import Forms, direct


def copy(compiler, operands):
    out = torch.empty_like(operands[0])
    return lambda: out.copy_(operands[0])


def torch_forms(job):
    return Forms({"copy": copy, "fill": direct(lambda out: out.fill_(1.5)), "product": direct(torch.matmul)}[job["op"]])
