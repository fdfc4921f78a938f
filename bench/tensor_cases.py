"""The peers' side of the tensor benchmarks. bench/tensors/cases.c has Rill's."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias

import numpy as np

Tensor: TypeAlias = Any
Function = Callable[..., Tensor]

ADDS, RATE, BATCHES, HEADS = 10_000, 0.01, 10, 12
VARYING = {"minilm": 2}  # the other inputs are weights


def as_it_is(function: Function) -> Function:
    return function


def shared_cases(xp: Tensor, prepare: Callable[[Function], Function]) -> dict[str, Function]:
    """What reads the same in each library. `prepare` compiles, in those that do."""
    add = prepare(lambda a, b: a + b)

    def chained_adds(x: Tensor, b: Tensor) -> Tensor:
        for _ in range(ADDS):
            x = add(x, b)
        return x

    def awaited_adds(a: Tensor, b: Tensor) -> Tensor:
        for _ in range(ADDS - 1):
            add(a, b)
        return add(a, b)

    return {
        "add": add,
        "chained_adds": chained_adds,
        "awaited_adds": awaited_adds,
        "fused": prepare(lambda a, b, c: xp.tanh(a * b + c) * 0.5 + a),
        "sum": prepare(lambda a: a.sum()),
        "sum_rows": prepare(lambda a: a.sum(1)),
        "sum_columns": prepare(lambda a: a.sum(0)),
        "transpose": prepare(lambda a: a.T.reshape(-1)),
        "matmul": prepare(lambda a, b: a @ b),
    }


def searching(xp: Tensor, halves_of: Function, search: Function) -> Function:
    def nearest(queries: Tensor, images: Tensor) -> Tensor:
        halves = halves_of(images)
        batches = queries.reshape(BATCHES, -1, queries.shape[1])
        return xp.concatenate([search(batch, images, halves) for batch in batches])

    return nearest


def encoder(
    xp: Tensor, linear: Function, norm: Function, attend: Function, gelu: Function
) -> Function:
    """The model in examples/bert.c."""

    def encode(ids: Tensor, mask: Tensor, words: Tensor, places: Tensor, *w: Tensor) -> Tensor:
        lines, tokens = ids.shape
        x = norm(words[ids] + places[:tokens], *w[:2])
        for i in range(2, len(w), 12):
            qkv = linear(x, *w[i : i + 2]).reshape(lines, tokens, 3, HEADS, -1)
            y = attend(qkv[:, :, 0], qkv[:, :, 1], qkv[:, :, 2], mask[:, None, None, :])
            x = norm(linear(y.reshape(lines, tokens, -1), *w[i + 2 : i + 4]) + x, *w[i + 4 : i + 6])
            y = linear(gelu(linear(x, *w[i + 6 : i + 8])), *w[i + 8 : i + 10])
            x = norm(y + x, *w[i + 10 : i + 12])
        x = (x * mask[:, :, None]).sum(1)
        return x / xp.sqrt((x * x).sum(1))[:, None]

    return encode


# ---- NumPy, in place where it can be ----


def numpy_softmax(a: Tensor) -> Tensor:
    y = a - a.max(-1, keepdims=True)
    np.exp(y, out=y)
    y /= y.sum(-1, keepdims=True)
    return y


def numpy_layer_norm(a: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    y = a - a.mean(-1, keepdims=True)
    y *= 1 / np.sqrt(np.vecdot(y, y)[:, None] / a.shape[-1] + 1e-5)
    y *= gain
    y += bias
    return y


def numpy_train(
    x: Tensor, labels: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor
) -> Tensor:
    hidden = np.maximum(x @ w1 + b1, 0)
    g = numpy_softmax(hidden @ w2 + b2)
    g[np.arange(len(x)), labels] -= 1
    g *= RATE / len(x)
    back = (g @ w2.T) * (hidden > 0)
    w2 -= hidden.T @ g
    b2 -= g.sum(0)
    w1 -= x.T @ back
    b1 -= back.sum(0)
    return w1


def numpy_search(queries: Tensor, images: Tensor, halves: Tensor) -> Tensor:
    scores = queries @ images.T
    scores -= halves
    return scores.argmax(1)


def numpy_scatter_add(a: Tensor, indices: Tensor, updates: Tensor) -> Tensor:
    y = a.copy()
    np.add.at(y, indices, updates)
    return y


def numpy_top_k(a: Tensor) -> Tensor:
    k = 1 if a.shape[1] < 10 else 10
    return np.sort(np.partition(a, -k)[:, -k:])[:, ::-1]


def numpy_cases() -> dict[str, Function]:
    random = np.random.default_rng(1)
    same = "negative sqrt exp log tanh sin floor isnan add multiply divide maximum less pow"
    same += " remainder bitwise_xor count_nonzero sort searchsorted unique nonzero tril vecdot"
    return {
        **shared_cases(np, as_it_is),
        **{name: getattr(np, name) for name in same.split()},
        "softmax": numpy_softmax,
        "layer_norm": numpy_layer_norm,
        "train": numpy_train,
        "nearest": searching(np, lambda x: 0.5 * np.vecdot(x, x), numpy_search),
        "astype": lambda a: a.astype(np.float64 if a.dtype == np.float32 else np.float32),
        "where": lambda a, b: np.where(a < b, a, b),
        "max": lambda a: a.max(),
        "max_rows": lambda a: a.max(1),
        "max_columns": lambda a: a.max(0),
        "argmax_rows": lambda a: a.argmax(1),
        "argmax_columns": lambda a: a.argmax(0),
        "var_rows": lambda a: a.var(1),
        "scan_rows": lambda a: a.cumsum(1),
        "scan_columns": lambda a: a.cumsum(0),
        "argsort": lambda a: a.argsort(stable=True),
        "top_k": numpy_top_k,
        "take_rows": lambda a, indices: a.take(indices, 0),
        "take_columns": lambda a, indices: a.take(indices, 1),
        "take_along_axis": partial(np.take_along_axis, axis=1),
        "scatter_add": numpy_scatter_add,
        "bincount": lambda a: np.bincount(a.ravel(), minlength=256),
        "bincount_summed": lambda a, b: np.bincount(a.ravel(), b.ravel(), 256),
        "histogram": lambda a: np.histogram(a, 256, (-4, 4))[0],
        "histogram_fine": lambda a: np.histogram(a, 1 << 16, (-4, 4))[0],
        "histogram_edges": lambda a, b: np.histogram(a, b)[0],
        "histogram_auto": lambda a: np.histogram(a, 256)[0],
        "histogram_summed": lambda a, b: np.histogram(a, 256, (-4, 4), weights=b)[0],
        "concat_rows": lambda a, b: np.concatenate((a, b), 0),
        "concat_columns": lambda a, b: np.concatenate((a, b), 1),
        "tile": lambda a: np.tile(a, (1, 2)),
        "roll": lambda a: np.roll(a, 1, 1),
        "pad": lambda a: np.pad(a, 1),
        "full": lambda a: np.full_like(a, 3),
        "arange": lambda a: np.arange(a.size, dtype=a.dtype),
        "random_uniform": lambda a: random.random(a.shape, a.dtype),
        "random_normal": lambda a: random.standard_normal(a.shape, a.dtype),
    }


# ---- The others. Each is imported only by its own process. ----


def torch_cases(prepare: Callable[[Function], Function]) -> dict[str, Function]:
    import torch
    import torch.nn.functional as nn

    def loss(x: Tensor, labels: Tensor, w1: Tensor, b1: Tensor, w2: Tensor, b2: Tensor) -> Tensor:
        return nn.cross_entropy(torch.addmm(b2, torch.addmm(b1, x, w1).relu_(), w2), labels)

    def whole_step(x: Tensor, labels: Tensor, *parameters: Tensor) -> Tensor:
        """Slower than `train` op by op, and faster once compiled."""
        gradients = torch.func.grad(loss, argnums=(2, 3, 4, 5))(x, labels, *parameters)
        torch._foreach_add_(parameters, gradients, alpha=-RATE)
        return parameters[0]

    def train(x: Tensor, labels: Tensor, *parameters: Tensor) -> Tensor:
        with torch.enable_grad():
            watched = [p.requires_grad_() for p in parameters]
            gradients = torch.autograd.grad(loss(x, labels, *watched), watched)
        torch._foreach_add_(parameters, gradients, alpha=-RATE)
        return parameters[0].detach()

    def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (x.transpose(1, 2) for x in (q, k, v))
        return nn.scaled_dot_product_attention(q, k, v, mask).transpose(1, 2)

    def norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float = 1e-12) -> Tensor:
        return nn.layer_norm(x, [int(gain.shape[0])], gain, bias, epsilon)

    search = prepare(lambda q, images, halves: torch.addmm(-halves, q, images.T).argmax(1))
    return {
        **shared_cases(torch, prepare),
        "softmax": prepare(lambda a: a.softmax(-1)),
        "layer_norm": prepare(partial(norm, epsilon=1e-5)),
        "train": train if prepare is as_it_is else prepare(whole_step),
        "nearest": searching(torch, lambda x: 0.5 * torch.linalg.vecdot(x, x), search),
        "minilm": prepare(encoder(torch, nn.linear, norm, attend, nn.gelu)),
        "bincount": lambda a: torch.bincount(a.ravel(), minlength=256),
        "bincount_summed": lambda a, b: torch.bincount(a.ravel(), b.ravel(), 256),
        "histogram": lambda a: torch.histc(a, 256, -4, 4),
        "histogram_fine": lambda a: torch.histc(a, 1 << 16, -4, 4),
        "histogram_edges": lambda a, b: torch.histogram(a, b)[0],
        "histogram_auto": lambda a: torch.histc(a, 256),
        "histogram_summed": lambda a, b: torch.histogram(a, 256, range=(-4, 4), weight=b)[0],
        "conv2d": partial(nn.conv2d, padding=1),
        "max_pool2d": partial(nn.max_pool2d, kernel_size=2),
    }


def jax_cases() -> dict[str, Function]:
    import jax
    import jax.numpy as jnp

    def loss(w: list[Tensor], x: Tensor, labels: Tensor) -> Tensor:
        logs = jax.nn.log_softmax(jax.nn.relu(x @ w[0] + w[1]) @ w[2] + w[3])
        return -jnp.take_along_axis(logs, labels[:, None], 1).mean()

    def descend(w: list[Tensor], x: Tensor, labels: Tensor) -> list[Tensor]:
        return [p - RATE * g for p, g in zip(w, jax.grad(loss)(w, x, labels), strict=True)]

    step = jax.jit(descend, donate_argnums=0)
    state: list[Tensor] = []

    def train(x: Tensor, labels: Tensor, *parameters: Tensor) -> Tensor:
        state[:] = step(state or list(parameters), x, labels)
        return state[0]

    def norm(x: Tensor, gain: Tensor, bias: Tensor, epsilon: float = 1e-12) -> Tensor:
        return jax.nn.standardize(x, epsilon=epsilon) * gain + bias

    def attend(q: Tensor, k: Tensor, v: Tensor, mask: Tensor) -> Tensor:
        return jax.nn.dot_product_attention(q, k, v, mask=mask)

    gelu = partial(jax.nn.gelu, approximate=False)
    search = jax.jit(lambda q, images, halves: (q @ images.T - halves).argmax(1))
    return {
        **shared_cases(jnp, jax.jit),
        "softmax": jax.jit(jax.nn.softmax),
        "layer_norm": jax.jit(partial(norm, epsilon=1e-5)),
        "train": train,
        "nearest": searching(jnp, jax.jit(lambda x: 0.5 * (x * x).sum(1)), search),
        "minilm": jax.jit(encoder(jnp, lambda x, w, b: x @ w.T + b, norm, attend, gelu)),
    }
