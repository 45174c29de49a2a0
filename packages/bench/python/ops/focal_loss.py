from .nll_loss import is_label

# As in src/ops/focal-loss.ts.
POSITIVE_SHARE = 0.01
ALPHA = 0.25


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import loss_forms

    normalizer = job["shape"][0] * POSITIVE_SHARE

    def is_positive(logits, labels):
        return labels[:, None] == torch.arange(logits.shape[1], device=logits.device)

    def built_in(logits, labels):
        from torchvision.ops import sigmoid_focal_loss

        return sigmoid_focal_loss(logits.float(), is_positive(logits, labels).float(), reduction="sum") / normalizer

    def fusable(logits, labels):
        positive = is_positive(logits, labels)
        wrongness = torch.where(positive, -logits.float(), logits.float())
        cells = torch.where(positive, ALPHA, 1 - ALPHA) * wrongness.sigmoid().square() * F.softplus(wrongness)
        return cells.sum() / normalizer

    return loss_forms(built_in, fusable)


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def loss(logits, labels):
        positive = is_label(labels, logits.shape)
        wrongness = jnp.where(positive, -logits, logits).astype("float32")
        weight = jnp.where(positive, jnp.float32(ALPHA), jnp.float32(1 - ALPHA))
        cells = weight * jax.nn.sigmoid(wrongness) ** 2 * jax.nn.softplus(wrongness)
        return cells.sum() / (len(labels) * POSITIVE_SHARE)

    return {"autodiff": jax.value_and_grad(loss)}
