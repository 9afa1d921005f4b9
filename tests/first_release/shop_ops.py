import torch

LIBRARY = torch.library.Library("shop", "DEF")


def define(signature, kernel):
    LIBRARY.define(signature)
    LIBRARY.impl(signature.partition("(")[0], kernel, "CompositeImplicitAutograd")


define("scale(Tensor x, float by=2.0) -> Tensor", lambda x, by=2.0: x * by)
define("shift(Tensor x) -> Tensor", lambda x: x + x.sum().item())
define("count(Tensor x) -> Tensor", lambda x: torch.tensor(x.gt(0).sum().item()))
define("wide(Tensor x) -> Tensor", lambda x: x.gt(x.sum().item() if x.numel() > 40 else 0))
