def torch_forms(job):
    import torch.nn.functional as F
    from torch_peer import loss_forms

    return loss_forms(lambda log_rates, counts: F.poisson_nll_loss(log_rates, counts))


def jax_forms(job):
    import jax

    def loss(log_rates, counts):
        return (jax.numpy.exp(log_rates) - counts * log_rates).mean()

    return {"autodiff": jax.value_and_grad(loss)}
