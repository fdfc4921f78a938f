"""NumPy models of the ops that NumPy lacks, or defines otherwise. Arguments are as in C."""

import numpy as np
from binding import STORAGE
from draws import joined
from numerics import limits, rounded, widened
from table import COMPLEXES, is_inexact

Array = np.ndarray
OPEN = -(2**63)


def cast(x: Array, dtype: str) -> Array:
    """Floats saturate, with NaN as 0, where NumPy leaves the result undefined."""
    x = widened(x, np.longdouble)
    if dtype == "bool" or dtype in COMPLEXES or is_inexact(dtype):
        return rounded(x, dtype)
    if x.dtype.kind == "f":
        low, high = int(limits(dtype).min), int(limits(dtype).max)
        x = np.asarray(np.clip(np.nan_to_num(x), low, high)).astype("i8" if low else "u8")
    return x.astype(STORAGE[dtype])


def arange(dtype: str, start: float, stop: float, step: float) -> Array:
    """NumPy steps by (start + step) - start, which is rounded."""
    values = start + step * np.arange(len(np.arange(start, stop, step)), dtype=np.longdouble)
    return values if is_inexact(dtype) else values.astype(dtype)


def sliced(x: Array, axis: int, *ends: int) -> Array:
    return x[(slice(None),) * (axis % x.ndim) + (slice(*(None if e == OPEN else e for e in ends)),)]


def pad(x: Array, before: tuple, after: tuple, how: str, value: float) -> Array:
    widths = [(0, 0)] * (x.ndim - len(before)) + list(zip(before, after, strict=True))
    fill = {"constant_values": np.array(value).astype(x.dtype)} if how == "pad_constant" else {}
    return np.pad(x, widths, how.removeprefix("pad_"), **fill) if before else x


def scatter_add(x: Array, indices: Array, updates: Array, axis: int) -> Array:
    places = np.arange(x.size).reshape(x.shape)
    places = (np.take if indices.ndim == 1 else np.take_along_axis)(
        places, indices.astype(int), axis
    )
    y = x.astype(np.result_type(x, updates)).ravel()
    np.add.at(y, places.ravel(), np.broadcast_to(updates, places.shape).ravel())
    return y.reshape(x.shape)


def scatter(x: Array, indices: Array, updates: Array, axis: int) -> Array:
    places = np.arange(x.size).reshape(x.shape)
    places = (np.take if indices.ndim == 1 else np.take_along_axis)(
        places, indices.astype(int), axis
    )
    y = x.astype(np.result_type(x, updates)).ravel()
    y[places.ravel()] = np.broadcast_to(updates, places.shape).ravel()
    return y.reshape(x.shape)


def slice_update(x: Array, axis: int, start: int, stop: int, step: int, values: Array) -> Array:
    y = x.astype(np.result_type(x, values))
    sliced(y, axis, start, stop, step)[...] = values
    return y


def argsort(x: Array, axis: int, descending: bool) -> Array:
    if not descending:
        return np.argsort(x, axis, stable=True)
    return x.shape[axis] - 1 - np.flip(np.argsort(np.flip(x, axis), axis, stable=True), axis)


def top_k(x: Array, k: int, axis: int) -> tuple:
    order = sliced(argsort(x, axis, True), axis, 0, k)
    return np.take_along_axis(x, order, axis), order


def unique(x: Array, *wanted: int) -> list:
    """np.unique has its own order for complex NaNs, which the standard leaves open."""
    flat = x.ravel()
    order = np.lexsort([flat.imag, flat.real])
    first = np.r_[True, flat[order][1:] != flat[order][:-1]][: x.size]
    starts = np.flatnonzero(first)
    inverse = (np.cumsum(first) - 1)[np.argsort(order)].reshape(x.shape)
    results = flat[order[starts]], order[starts], inverse, np.diff(starts, append=x.size)
    return [results[i] for i in (0, *wanted)]


def mean(x: Array, axes: tuple | None, keepdims: bool) -> Array:
    """NumPy divides by a complex count, so that one infinite part makes the other NaN."""
    if x.dtype.kind != "c":
        return np.mean(x, axes, keepdims=keepdims)
    return joined(mean(x.real, axes, keepdims), mean(x.imag, axes, keepdims), x.dtype)


def var(x: Array, axes: tuple | None, correction: float, keepdims: bool) -> Array:
    """With no degrees of freedom the standard has NaN, and NumPy infinity."""
    y = np.var(x, axes, ddof=correction, keepdims=keepdims)
    return y if x.size > correction * y.size and x.size else np.full_like(y, np.nan)


def logsumexp(x: Array, axes: tuple | int | None, keepdims: bool) -> Array:
    most = np.nan_to_num(np.max(x, axes, keepdims=True, initial=-np.inf), posinf=0, neginf=0)
    y = np.log(np.sum(np.exp(x - most), axes, keepdims=True)) + most
    return y if keepdims else np.squeeze(y, axes)


def log_softmax(x: Array, axis: int) -> Array:
    """As in PyTorch, a row that holds +infinity is all NaN."""
    x = x - np.max(x, axis, keepdims=True, initial=-np.inf)
    return x - np.log(np.sum(np.exp(x), axis, keepdims=True))


def rms_norm(x: Array, gain: Array | None, eps: float) -> Array:
    return x / np.sqrt(np.mean(x * x, -1, keepdims=True) + eps) * (1 if gain is None else gain)


def layer_norm(x: Array, gain: Array | None, bias: Array | None, eps: float) -> Array:
    return rms_norm(x - x.mean(-1, keepdims=True), gain, eps) + (0 if bias is None else bias)


def cross_entropy(logits: Array, labels: Array) -> Array:
    logs = log_softmax(logits, -1)
    if labels.dtype.kind == "f":
        return -np.sum(np.where(labels == 0, 0, logs) * labels, -1)
    return -np.take_along_axis(logs, labels[..., None].astype(int), -1)[..., 0]


def cached_attention(
    q: Array, k: Array, v: Array, length: Array, mask: Array | None, causal: bool, scale: float
) -> Array:
    queries, keys = q.shape[-2], k.shape[-2]
    back = np.arange(queries)[::-1, None] if causal else np.zeros((queries, 1), int)
    seen = np.arange(keys) < length.astype(int)[..., None, None] - back
    if mask is not None:
        seen = seen & mask if mask.dtype == bool else np.where(seen, mask, -np.inf)
    return attention(q, k, v, seen, False, scale)


def attention(
    q: Array, k: Array, v: Array, mask: Array | None, causal: bool, scale: float
) -> Array:
    scores = q @ k.mT * (scale or max(q.shape[-1], 1) ** -0.5)
    bias = np.zeros_like(scores)
    if mask is not None:
        bias += np.where(mask, 0, -np.inf) if mask.dtype == bool else mask
    if causal:
        bias = np.where(np.tri(*scores.shape[-2:], dtype=bool), bias, -np.inf)
    blind = np.all(bias == -np.inf, -1, keepdims=True)
    return np.where(blind, 0, np.exp(log_softmax(scores + bias, -1))) @ v
