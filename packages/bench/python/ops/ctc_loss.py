# Stands for no path, where an infinity would give autodiff NaN.
NEVER = -1e30


def jax_lattice(logits, labels):
    """The class of each state, its log-probability at each frame, the weights before the first, and each state's predecessors."""
    import jax
    import jax.numpy as jnp

    states = jnp.full((len(labels), 2 * labels.shape[1] + 1), logits.shape[2] - 1).at[:, 1::2].set(labels)
    emissions = jnp.take_along_axis(jax.nn.log_softmax(logits), states[:, None], 2).swapaxes(0, 1)
    may_skip = states != jnp.roll(states, 2, 1)

    def predecessors(weights):
        padded = jnp.pad(weights, ((0, 0), (2, 0)), constant_values=NEVER)
        return jnp.stack([weights, padded[:, 1:-1], jnp.where(may_skip, padded[:, :-2], NEVER)])

    return states, emissions, jnp.full(states.shape, NEVER, logits.dtype).at[:, 0].set(0), predecessors


def torch_forms(job):
    import torch.nn.functional as F
    from torch_peer import Forms, with_grad

    def built_in(logits, labels):
        batch, frames, classes = logits.shape
        log_probs = logits.log_softmax(2).transpose(0, 1)
        return F.ctc_loss(log_probs, labels, [frames] * batch, [labels.shape[1]] * batch, classes - 1)

    # Over hundreds of frames, its gradient in float32 is too inexact to be compared.
    widened = with_grad(lambda logits, labels: built_in(logits.double(), labels), (0,))
    # torch.compile cannot trace it.
    return Forms(with_grad(built_in, (0,)), widened, {"built in": None})


def jax_forms(job):
    import jax

    def loss(logits, labels):
        _, emissions, start, predecessors = jax_lattice(logits, labels)
        step = lambda weights, emission: (jax.nn.logsumexp(predecessors(weights), 0) + emission, None)
        last, _ = jax.lax.scan(step, start, emissions)
        return -jax.nn.logsumexp(last[:, -2:], 1).mean() / labels.shape[1]

    return {"autodiff": jax.value_and_grad(loss)}
