REDUCTION_CODES = {"none": 0, "mean": 1, "sum": 2}
IGNORE_INDEX = -100


def reduction_of(job):
    return job["variant"] if job.get("variant") in ("none", "sum") else "mean"


def divisor_of(job, labels, given):
    """For the arrays of either library."""
    if job.get("variant") != "countingMean":
        return given
    count = (labels != IGNORE_INDEX).sum()
    return count.to(given.dtype) if hasattr(count, "to") else count.astype(given.dtype)


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import Forms, direct, loss_forms

    reduction = reduction_of(job)

    def loss(log_probs, labels):
        return F.nll_loss(log_probs, labels)

    def gathered(log_probs, labels):
        return -log_probs.gather(1, labels.unsqueeze(1)).mean()

    def backward(grad_output, log_probs, labels, count):
        code, count = REDUCTION_CODES[reduction], divisor_of(job, labels, count)
        if log_probs.dim() == 4:
            return torch.ops.aten.nll_loss2d_backward(grad_output, log_probs, labels, None, code, IGNORE_INDEX, count)
        return torch.ops.aten.nll_loss_backward(grad_output, log_probs, labels, None, code, IGNORE_INDEX, count)

    def scattered(grad_output, log_probs, labels, count):
        value = -grad_output / divisor_of(job, labels, count) if reduction == "mean" else -grad_output
        return torch.zeros_like(log_probs).scatter_(1, labels.unsqueeze(1), value.expand(labels.shape).unsqueeze(1))

    def gathered_and_scattered(log_probs, labels):
        grad = torch.zeros_like(log_probs).scatter_(1, labels.unsqueeze(1), -1 / labels.numel())
        return gathered(log_probs, labels), grad

    def through_log_softmax(first):
        def both(grad_output, log_probs, labels, count):
            grad = first(grad_output, log_probs, labels, count)
            return torch.ops.aten._log_softmax_backward_data(grad, log_probs, 1, log_probs.dtype)

        return both

    if job["op"] == "nllLossWithGrad":
        forms = loss_forms(loss)
        return Forms(forms.built_in, direct(gathered_and_scattered), forms.compiled)
    built_in, composed = {
        "nllLoss": (loss, gathered),
        "nllLossBackward": (backward, scattered),
        "nllLossBackward+logSoftmaxBackward": (through_log_softmax(backward), through_log_softmax(scattered)),
    }[job["op"]]
    return Forms(direct(built_in), direct(composed), {"built in": direct(built_in)})


def is_label(labels, shape):
    """In JAX: true at each position's class, on axis 1."""
    import jax

    return jax.lax.broadcasted_iota("int32", shape, 1) == labels.astype("int32")[:, None]


def at_labels(values, labels):
    import jax.numpy as jnp

    return jnp.take_along_axis(values, labels[:, None], axis=1, mode="promise_in_bounds")


def jax_forms(job):
    import jax.numpy as jnp

    def loss(log_probs, labels):
        return -at_labels(log_probs, labels).mean()

    def scale_of(grad_output, labels, count):
        scale = grad_output / divisor_of(job, labels, count) if reduction_of(job) == "mean" else grad_output
        return jnp.broadcast_to(scale, labels.shape)[:, None]

    def backward(grad_output, log_probs, labels, count):
        return jnp.where(is_label(labels, log_probs.shape), -scale_of(grad_output, labels, count), 0)

    def through_log_softmax(grad_output, log_probs, labels, count):
        return (jnp.exp(log_probs) - is_label(labels, log_probs.shape)) * scale_of(grad_output, labels, count)

    def loss_and_grad(log_probs, labels):
        return loss(log_probs, labels), backward(jnp.ones((), log_probs.dtype), log_probs, labels, labels.size)

    form = {
        "nllLoss": loss,
        "nllLossBackward": backward,
        "nllLossBackward+logSoftmaxBackward": through_log_softmax,
        "nllLossWithGrad": loss_and_grad,
    }[job["op"]]
    return {"closed form": form}
