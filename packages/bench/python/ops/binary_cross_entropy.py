def torch_forms(job):
    import torch.nn.functional as F
    from torch_peer import loss_forms

    return loss_forms(lambda logits, target: F.binary_cross_entropy_with_logits(logits, target))


def jax_forms(job):
    import jax

    def loss(logits, target):
        return (jax.nn.softplus(logits) - target * logits).mean()

    def closed_form(logits, target):
        return loss(logits, target), (jax.nn.sigmoid(logits) - target) / logits.size

    return {"autodiff": jax.value_and_grad(loss), "closed form": closed_form}
