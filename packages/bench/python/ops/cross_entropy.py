from .nll_loss import at_labels, is_label

SOFTCAP, Z_LOSS = 30, 1e-4


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import Forms, direct, loss_forms

    def composed(logits, labels):
        """The built-in loss sums its terms on one block of a GPU."""
        log_probs, at = logits.log_softmax(1), labels.unsqueeze(1)
        picked = log_probs.gather(1, at)
        grad = log_probs.exp_().scatter_(1, at, picked.expm1()).div_(labels.numel())
        return -picked.float().mean(), grad

    def capped(logits, labels):
        logits = SOFTCAP * torch.tanh(logits / SOFTCAP)
        return F.cross_entropy(logits, labels) + Z_LOSS * logits.logsumexp(1).square().mean()

    if job.get("variant") == "capped":
        return loss_forms(capped)
    forms = loss_forms(lambda logits, labels: F.cross_entropy(logits, labels))
    return Forms(forms.built_in, direct(composed), forms.compiled)


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def loss(logits, labels):
        logits = logits.astype("float32")
        return (jax.nn.logsumexp(logits, axis=1, keepdims=True) - at_labels(logits, labels)).mean()

    def closed_form(logits, labels):
        wide = logits.astype("float32")
        normalizer = jax.nn.logsumexp(wide, axis=1, keepdims=True)
        grad = (jnp.exp(wide - normalizer) - is_label(labels, logits.shape)) / labels.size
        return (normalizer - at_labels(logits, labels)).mean(), grad.astype(logits.dtype)

    def capped(logits, labels):
        logits = SOFTCAP * jnp.tanh(logits / SOFTCAP)
        return loss(logits, labels) + Z_LOSS * jnp.square(jax.nn.logsumexp(logits, axis=1)).mean()

    if job.get("variant") == "capped":
        return {"autodiff": jax.value_and_grad(capped)}
    return {"autodiff": jax.value_and_grad(loss), "closed form": closed_form}
