def closed_form(xp, log_softmax):
    """`xp` is torch or jax.numpy."""

    def loss_and_gradient(student, teacher):
        log_p, log_q = log_softmax(student, 1), log_softmax(teacher, 1)
        q = xp.exp(log_q)
        return (q * (log_q - log_p)).sum(1).mean(), (xp.exp(log_p) - q) / len(student)

    return loss_and_gradient


def torch_forms(job):
    import torch
    import torch.nn.functional as F
    from torch_peer import Forms, direct, with_grad

    def built_in(student, teacher):
        return F.kl_div(student.log_softmax(1), teacher.log_softmax(1), reduction="batchmean", log_target=True)

    return Forms(with_grad(built_in, (0,)), direct(closed_form(torch, torch.log_softmax)))


def jax_forms(job):
    import jax

    return {"closed form": closed_form(jax.numpy, jax.nn.log_softmax)}
