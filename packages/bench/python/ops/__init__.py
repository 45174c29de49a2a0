"""One module an op, named as in src/ops. `torch_forms(job)` and `jax_forms(job)` give the ways to write a workload.

Each imports its own library, since a process loads only the one that it times.
"""
