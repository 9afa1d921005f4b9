"""Faults that raise nowhere. A comment marks the line that each finding should name."""

import torch


def checked(function):
    def run(x):
        torch._check(x.is_floating_point() and x.dim() == 2)
        return function(x)

    return run


def operator(name, kernel, fake=torch.empty_like):
    op = torch.library.custom_op(
        f"placed::{name}", checked(kernel), mutates_args=(), schema="(Tensor x) -> Tensor"
    )
    op.register_fake(fake)
    return op


def doubled(x):
    return (x * 2).contiguous()


def like(x):
    return x.new_empty(x.shape)


def too_wide(x):
    return x.new_empty(x.shape[0], x.shape[1] + 1)  # wrong_fake meta/shape


def tripled_gradient(ctx, grad):
    return grad * 3  # wrong_backward autograd/wrong


def writing_gradient(ctx, grad):
    grad.mul_(2)  # writing_backward autograd/mutation
    return grad.clone().clone()


def scribbling(x):
    x.add_(1)  # scribbles schema/mutation
    return (x - 1).contiguous() * 1


def flat_read(x):
    return x.as_strided(x.shape, (x.shape[1], 1)) * 2  # ignores_strides layout/strided


operator("wrong_fake", doubled, too_wide)
operator("wrong_backward", doubled, like).register_autograd(tripled_gradient)
operator("writing_backward", doubled, like).register_autograd(writing_gradient)
operator("scribbles", scribbling, like)
operator("ignores_strides", flat_read, like)


@operator("wrong_vmap", doubled, like).register_vmap
def unmoved(info, in_dims, x):
    return x * 2, 0  # wrong_vmap transform/vmap


@torch.library.custom_op("placed::product", mutates_args=())
def product(x: torch.Tensor, y: torch.Tensor) -> torch.Tensor:
    return x * y


def product_backward(ctx, grad):
    x, _ = ctx.saved_tensors
    of_x = grad * x  # product autograd/wrong
    of_y = grad * x
    return of_x, of_y


product.register_autograd(
    product_backward, setup_context=lambda ctx, inputs, output: ctx.save_for_backward(*inputs)
)


class Gate(torch.nn.Module):
    def __init__(self, is_sound):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.tensor([0.5, 2.0]))
        self.is_sound = is_sound

    def forward(self, x):
        return x * self.weight * (self.weight if self.is_sound else self.weight.detach())


gate, gate_ok = Gate(False), Gate(True)


@torch.library.custom_op("placed::no_fake", mutates_args=())
def no_fake(x: torch.Tensor) -> torch.Tensor:
    return x * 2  # no_fake meta/missing


@torch.library.custom_op("placed::idle", mutates_args=("x",))  # idle schema/unused-write
def idle(x: torch.Tensor) -> None:
    pass
