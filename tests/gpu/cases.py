"""The models whose kernels are looked at. Each function gives a model and its inputs."""

import functools
import itertools

import numpy as np
from graphs import floats, integers, one_node, parsed
from huggingface_hub import hf_hub_download

import onnx


def resnet50(images):
    """Its layers, with the batch norms folded in. No count depends on the weights' values."""
    lines, weights, names = [], {}, (f"t{i}" for i in itertools.count())

    def node(text):
        lines.append(f"{(name := next(names))} = {text}")
        return name

    def weight(*shape):
        weights[name := next(names)] = np.full(shape, len(weights) / 1e4, np.float32)
        return name

    def conv(x, inputs, outputs, side, stride=1):
        window = f"pads = {[side // 2] * 4}, strides = {[stride] * 2}"
        return node(
            f"Conv<{window}>({x}, {weight(outputs, inputs, side, side)}, {weight(outputs)})"
        )

    x, channels = node(f"Relu({conv('x', 3, 64, 7, 2)})"), 64
    x = node(f"MaxPool<kernel_shape = [3, 3], pads = [1, 1, 1, 1], strides = [2, 2]>({x})")
    for width, blocks, stride in (64, 3, 1), (128, 4, 2), (256, 6, 2), (512, 3, 2):
        for block in range(blocks):
            y = node(f"Relu({conv(x, channels, width, 1)})")
            y = node(f"Relu({conv(y, width, width, 3, 1 if block else stride)})")
            y = conv(y, width, 4 * width, 1)
            shortcut = x if block else conv(x, channels, 4 * width, 1, stride)
            x, channels = node(f"Relu({node(f'Add({y}, {shortcut})')})"), 4 * width
    x = node(f"Flatten({node(f'GlobalAveragePool({x})')})")
    lines.append(f"y = Gemm<transB = 1>({x}, {weight(1000, channels)}, {weight(1000)})")
    text = f"g (float[N, 3, 224, 224] x) => (float[N, 1000] y) {{ {' '.join(lines)} }}"
    return parsed(text, **weights), {"x": floats(images, 3, 224, 224)}


def minilm(rows, length, file="model"):
    model = onnx.load(hf_hub_download("Xenova/all-MiniLM-L6-v2", f"onnx/{file}.onnx"))
    ids = integers(1000, 20000, rows, length)
    return model, {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids}


def conv(images, channels, side, outputs, window, stride=1, group=1):
    x, w = floats(images, channels, side, side), floats(outputs, channels // group, window, window)
    options = {"pads": [window // 2] * 4, "strides": [stride] * 2, "group": group}
    return one_node("Conv", [x, w], fixed=[1], **options)


def attention(heads, queries, keys, depth, is_causal=0):
    operands = [floats(1, heads, n, depth) for n in (queries, keys, keys)]
    return one_node("Attention", operands, opset=23, is_causal=is_causal)


def product(a, b, dtype=np.float32):
    return one_node("MatMul", [floats(*a).astype(dtype), floats(*b).astype(dtype)], fixed=[1])


def four_bits(m, n, k):
    weights, scales = integers(0, 256, n, k // 32, 16, dtype=np.uint8), floats(n * k // 32)
    sizes = {"K": k, "N": n, "bits": 4, "block_size": 32}
    return one_node(
        "com.microsoft.MatMulNBits", [floats(m, k), weights, scales], fixed=[1, 2], **sizes
    )


def average_pool(images, channels, side):
    window = {"kernel_shape": [3, 3], "pads": [1] * 4}
    return one_node("AveragePool", [floats(images, channels, side, side)], **window)


def sort(length):
    return one_node("TopK", [floats(2, length), np.array([length])], fixed=[1], outputs=2)


def transform(*shape, dtype=np.float32, **options):
    """Along the second axis. The last has the parts of each number."""
    return one_node("DFT", [floats(*shape).astype(dtype)], 17, axis=1, **options)


case = functools.partial

# Enough work for any GPU's cores, so that arithmetic is what limits them.
FULL = {
    "resnet50_32": case(resnet50, 32),
    "minilm_32x64": case(minilm, 32, 64),
    "batched": case(product, (48, 512, 256), (48, 256, 512)),
}

CASES = FULL | {
    "resnet50_1": case(resnet50, 1),
    "minilm_1x16": case(minilm, 1, 16),
    "minilm_int8": case(minilm, 8, 64, "model_quantized"),
    "depthwise": case(conv, 8, 144, 56, 144, 3, group=144),
    "average_pool": case(average_pool, 8, 192, 35),
    "sort": case(sort, 100000),
    "long_attention": case(attention, 6, 1500, 1500, 64),
    "causal_attention": case(attention, 32, 512, 512, 128, is_causal=1),
    "next_token": case(attention, 32, 1, 1000, 128),
    "float16": case(product, (512, 768), (768, 3072), np.float16),
    "four_bits": case(four_bits, 256, 1536, 576),
    "four_bits_1": case(four_bits, 1, 1536, 576),
    "fft_columns": case(transform, 1, 512, 512, 2),
    "fft_float64": case(transform, 16, 1009, 2, dtype=np.float64),
    "rfft": case(transform, 1000, 400, 1, onesided=1),
    "irfft": case(transform, 1000, 201, 2, onesided=1, inverse=1),
}
