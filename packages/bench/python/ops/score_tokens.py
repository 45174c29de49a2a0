def torch_forms(job):
    from torch_peer import Forms, direct

    def composed(logits, labels):
        log_probs, at = logits.float().log_softmax(1), labels[:, None]
        rank = (logits > logits.gather(1, at)).sum(1)
        scores = log_probs.gather(1, at), rank, -(log_probs.exp() * log_probs).sum(1)
        return (*scores, log_probs.topk(5).values) if job.get("variant") == "top5" else scores

    return Forms(None, direct(composed))


def jax_forms(job):
    import jax
    import jax.numpy as jnp

    def composed(logits, labels):
        logits = logits.astype("float32")
        normalizer = jax.nn.logsumexp(logits, axis=1, keepdims=True)
        picked, log_probs = jnp.take_along_axis(logits, labels[:, None], 1), logits - normalizer
        scores = picked - normalizer, (logits > picked).sum(1), -(jnp.exp(log_probs) * log_probs).sum(1)
        return (*scores, jax.lax.top_k(logits, 5)[0] - normalizer) if job.get("variant") == "top5" else scores

    return {"composed": composed}
