"""Rewrite pytorch.txt. This alone needs PyTorch; run it with RILL_LIBRARY set."""

import torch
import torch.nn.functional as nn
from special_points import POINTS, RECORD, is_float, weights

SPELLINGS = {
    "conj": torch.conj_physical,
    "floor_divide": lambda a, b: torch.div(a, b, rounding_mode="floor"),
    "gelu": nn.gelu,
    "silu": nn.silu,
    "prod": lambda x, axes, _: x.prod(*axes),
    "max": torch.amax,
    "min": torch.amin,
    "var": lambda x, axes, correction, _: x.var(axes, correction=correction),
    "std": lambda x, axes, correction, _: x.std(axes, correction=correction),
    "cumulative_prod": lambda x, axis, _: x.cumprod(axis),
    "sort": lambda x, axis, down: x.sort(dim=axis, descending=down, stable=True).values,
    "layer_norm": lambda x, *rest: nn.layer_norm(x, x.shape[-1:], *rest),
    "rms_norm": lambda x, *rest: nn.rms_norm(x, x.shape[-1:], *rest),
    "cross_entropy": lambda x, labels: nn.cross_entropy(x, labels, reduction="none"),
    "max_pool2d": lambda x, h, w, window: nn.max_pool2d(x, (h, w), **window or {}),
    "attention": lambda *arguments: nn.scaled_dot_product_attention(*arguments[:4]),
}

lines = [f"# From record_pytorch.py with PyTorch {torch.__version__}: case, operand, gradient."]
for case, given in POINTS.items():
    op = case.split()[0]
    arguments = [
        torch.tensor(a, requires_grad=is_float(a)) if hasattr(a, "shape") else a for a in given
    ]
    y = (SPELLINGS.get(op) or getattr(torch, op))(*arguments)
    y.backward(torch.tensor(weights(y.shape)))
    for i, x in enumerate(arguments):
        if is_float(given[i]):
            gradient = torch.zeros_like(x) if x.grad is None else x.grad
            lines.append(
                f"{case}, {i}, " + " ".join(f"{v + 0:.7g}" for v in gradient.flatten().tolist())
            )
RECORD.write_text("\n".join(lines) + "\n")
