from .nll_loss import at_labels, is_label


def torch_forms(job):
    import torch.nn.functional as F
    from torch_peer import Forms, direct, loss_forms

    def composed(x, projection, labels):
        """It never widens the logits, and makes their gradient in place."""
        probabilities, at = (x @ projection.T).softmax(1), labels.unsqueeze(1)
        picked = probabilities.gather(1, at)
        grad_logits = probabilities.scatter_(1, at, picked - 1)
        gradients = grad_logits @ projection, grad_logits.T @ x
        return -picked.float().log().mean(), *(gradient.div_(len(labels)) for gradient in gradients)

    forms = loss_forms(lambda x, projection, labels: F.cross_entropy((x @ projection.T).float(), labels), wrt=(0, 1))
    return Forms(forms.built_in, direct(composed), forms.compiled)


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def closed_form(x, projection, labels):
        logits = x @ projection.T
        wide = logits.astype("float32")
        normalizer = jax.nn.logsumexp(wide, axis=1, keepdims=True)
        grad_logits = ((jnp.exp(wide - normalizer) - is_label(labels, logits.shape)) / labels.size).astype(x.dtype)
        return (normalizer - at_labels(logits, labels)).mean(), grad_logits @ projection, grad_logits.T @ x

    return {"closed form": closed_form}
