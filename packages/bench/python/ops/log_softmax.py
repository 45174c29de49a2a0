def result_dtype(job):
    return "float32" if job.get("variant") == "toFloat32" else job["dtype"]


def torch_forms(job):
    import torch
    from torch_peer import Forms, direct

    dtype = getattr(torch, result_dtype(job))
    return Forms(direct(lambda logits: logits.log_softmax(1, dtype=dtype)))


def jax_forms(job):
    import jax

    return {"built in": lambda logits: jax.nn.log_softmax(logits.astype("float32"), axis=1).astype(result_dtype(job))}
