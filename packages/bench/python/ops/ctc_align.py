from .ctc_loss import NEVER, jax_lattice


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import Forms, direct

    def composed(logits, labels):
        batch, frames, classes = logits.shape
        states = labels.new_full((batch, 2 * labels.shape[1] + 1), classes - 1)
        states[:, 1::2] = labels
        emissions = logits.log_softmax(2).gather(2, states[:, None].expand(-1, frames, -1))
        toll = torch.where(states != states.roll(2, 1), 0, NEVER)
        weights, moves = F.pad(logits.new_zeros(batch, 1), (0, states.shape[1] - 1), value=NEVER), []
        for emission in emissions.unbind(1):
            padded = F.pad(weights, (2, 0), value=NEVER)
            weights, move = torch.stack([weights, padded[:, 1:-1], padded[:, :-2] + toll]).max(0)
            weights += emission
            moves.append(move)
        total, end = weights[:, -2:].max(1, keepdim=True)
        path = [end + states.shape[1] - 2]
        for move in moves[:0:-1]:
            path.append(path[-1] - move.gather(1, path[-1]))
        return total, states.gather(1, torch.cat(path[::-1], 1))

    # torch.compile would unroll the loop over every frame.
    return Forms(None, direct(composed), {"composed": None})


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def composed(logits, labels):
        states, emissions, start, predecessors = jax_lattice(logits, labels)

        def forward(weights, emission):
            choices = predecessors(weights)
            return choices.max(0) + emission, choices.argmax(0).astype("int8")

        last, moves = jax.lax.scan(forward, start, emissions)
        end = last[:, -2:].argmax(1, keepdims=True) + states.shape[1] - 2
        back = lambda state, move: (state - jnp.take_along_axis(move, state, 1), state[:, 0])
        _, path = jax.lax.scan(back, end, moves, reverse=True)
        return last[:, -2:].max(1), jnp.take_along_axis(states, path.T, 1)

    return {"composed": composed}
