"""Operators whose faults lie past a block's edge or at special values, each with a sound twin `NAME_ok`."""

import os
from os import getcwd  # noqa: F401  A spec must not reach it.

import torch

GAIN = float(os.environ.get("VALUES_GAIN", "2"))


def define(name, schema, kernel, tags=None):
    def checked(x, *others, **options):
        torch._check(x.dim() == 2 and x.is_floating_point(), lambda: "x must be a 2-D floating point tensor")
        return kernel(x, *others, **options)

    torch.library.custom_op(f"values::{name}", checked, mutates_args=(), schema=schema, tags=tags)


def twins(schema):
    def register(kernel):
        define(kernel.__name__, schema, lambda *args, **options: kernel(False, *args, **options))
        define(kernel.__name__ + "_ok", schema, lambda *args, **options: kernel(True, *args, **options))

    return register


def row_sums_reference(x):
    return x.sum(1)


@twins("(Tensor x) -> Tensor")
def row_sums(ok, x):
    return (x if ok else x[:, :1000]).float().sum(1).to(x.dtype)


def positives_reference(x):
    return (x > 0).sum(1)


@twins("(Tensor x) -> Tensor")
def positives(ok, x):
    return (x > 0 if ok else x >= 0).sum(1)


def last_reference(x):
    return x.flatten()[-1:]


@twins("(Tensor x) -> Tensor")
def last(ok, x):
    return x.flatten()[(x.numel() - 1) % (2**63 if ok else 2**16) :][:1].clone()


def shifted_reference(x, dtype, *, by):
    return (x + by).to(dtype or x.dtype)


@twins("(Tensor x, ScalarType? dtype=None, *, float by=1.0) -> Tensor")
def shifted(ok, x, dtype=None, *, by=1.0):
    return (x + (by if ok else 1.0)).to(dtype or x.dtype)


def hungry(x):
    if x.shape[1] > 100:
        x.new_empty(2**40)
    return x * 2


define("hungry", "(Tensor x) -> Tensor", hungry)
define("gain", "(Tensor x) -> Tensor", lambda x: x * GAIN)
define("noisy", "(Tensor x) -> Tensor", lambda x: x * GAIN + torch.rand_like(x))
