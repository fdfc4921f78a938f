"""ONNX Runtime's own ops, beside ONNX Runtime."""

import numpy as np
import pytest
from graphs import agree, assert_close, floats, integers, ints, one_node
from running import Model, session

f32, i32, u8, each = np.float32, np.int32, np.uint8, pytest.mark.parametrize


@pytest.fixture
def check(scope):
    def compare(kind, operands, tolerance=2e-5, **more):
        agree(scope, *one_node(f"com.microsoft.{kind}", operands, **more), tolerance=tolerance)

    return compare


def test_activations(check):
    x = 3 * floats(2, 5, 8)
    for name in "Gelu", "FastGelu", "QuickGelu":
        check(name, [x])
    check("BiasGelu", [x, floats(8)])
    check("FastGelu", [x, floats(8)])


def test_norms(check, scope):
    x, gain, bias = floats(2, 5, 8), floats(8), floats(8)
    both = ["y", "", "", "sum"]
    check("SkipLayerNormalization", [x, floats(2, 5, 8), gain, bias, floats(8)], outputs=both)
    check("SkipLayerNormalization", [x, floats(5, 8), gain], epsilon=0.1)
    check("SkipSimplifiedLayerNormalization", [x, floats(2, 5, 8), gain, bias], outputs=both)
    agree(scope, *one_node("SimplifiedLayerNormalization", [x, gain], epsilon=0.01))
    words, segments = integers(0, 9, 2, 5, dtype=i32), integers(0, 2, 2, 5, dtype=i32)
    mask = i32([[1, 1, 1, 0, 0], [1] * 5])
    operands = [words, segments, floats(9, 8), floats(7, 8), floats(2, 8), gain, bias, mask]
    check("EmbedLayerNormalization", operands, outputs=3)
    check("EmbedLayerNormalization", [*operands, words % 7], outputs=2)


def test_fused_products(check):
    a, b = floats(3, 2, 4, 5), floats(3, 2, 6, 5)
    check("FusedMatMul", [a, b], transB=1, alpha=0.5)
    check("FusedMatMul", [a, floats(2, 4, 3, 6)], transBatchA=1, transA=1)
    gemm = [floats(4, 5), floats(5, 3), floats(3)]
    check("FusedGemm", gemm, activation="LeakyRelu", activation_alpha=0.2)
    conv = [floats(1, 2, 6, 6), floats(3, 2, 3, 3), floats(3)]
    check("FusedConv", [*conv, floats(1, 3, 4, 4)], activation="Relu")
    check("FusedConv", conv, activation="Clip", activation_params=[0.0, 2.0])
    check("FusedConv", conv, activation="HardSigmoid", activation_params=[0.1, 0.4])


MASKS = {
    "none": lambda keys: None,
    "lengths": lambda keys: i32([keys, 2]),
    "ends and starts": lambda keys: i32([keys, 4, 0, 1]),
    "keys": lambda keys: i32(np.arange(keys) != [[1], [3]]),
    "pairs": lambda keys: (
        i32(np.arange(2 * 5 * keys).reshape(2, 5, keys) % 3 != 1) | (np.arange(keys) == 0)
    ),
}


@each("mask", MASKS)
@each("causal", [0, 1])
def test_attention(check, mask, causal):
    if causal and mask == "ends and starts":
        mask = "lengths"  # a query that comes before its row's start sees nothing
    operands = [floats(2, 5, 6), floats(6, 24), floats(24)]
    how = {"num_heads": 2, "unidirectional": causal}
    check("Attention", [*operands, MASKS[mask](5)], **how)
    check("Attention", [*operands, MASKS[mask](5), None, floats(1, 2, 5, 5)], scale=0.3, **how)
    check("Attention", [*operands, MASKS[mask](8), floats(2, 2, 2, 3, 4)], outputs=2, **how)
    check("Attention", [*operands, MASKS[mask](5)], qkv_hidden_sizes=[6, 6, 12], **how)


@each("mask", ["none", "lengths", "keys", "pairs"])
@each("causal", [0, 1])
def test_multi_head_attention(check, mask, causal):
    q, k, v = floats(2, 5, 8), floats(2, 5, 8), floats(2, 5, 8)
    how = {"num_heads": 2, "unidirectional": causal}
    check("MultiHeadAttention", [q, k, v, floats(24), MASKS[mask](5)], **how)
    past = [floats(2, 2, 3, 4), floats(2, 2, 3, 4)]
    operands = [q, k, v, floats(24), MASKS[mask](8), floats(2, 1, 5, 8), *past]
    check("MultiHeadAttention", operands, outputs=3, **how)
    if not causal:
        check("MultiHeadAttention", [q, floats(2, 7, 8), floats(2, 7, 6), floats(22)], **how)
        check("MultiHeadAttention", [q, *past], **how)


def test_packed_heads(scope):
    """ONNX Runtime takes these only on GPUs, so they are compared with the same heads unpacked."""
    packed, name = floats(2, 5, 2, 3, 4), "com.microsoft.MultiHeadAttention"
    parts = [packed[:, :, :, i].reshape(2, 5, 8) for i in range(3)]
    model, inputs = one_node(name, parts, num_heads=2)
    expected = session(model).run(None, inputs)
    for operands in [packed], [parts[0], packed[:, :, :, 1:]]:
        model, inputs = one_node(name, operands, num_heads=2)
        assert_close(Model(scope, model)(inputs), expected)


def angles(*shape):
    x = floats(*shape)
    return [np.cos(x), np.sin(x)]


@each("rows, past, new", [(2, 0, 5), (2, 6, 1), (1, 4, 3)])
@each(
    "how",
    [
        {},
        {"do_rotary": 1},
        {"do_rotary": 1, "rotary_interleaved": 1, "scale": 0.2},
        {"local_window_size": 3},
        {"softcap": 1.5},
        {"smooth_softmax": 1},
    ],
    ids=str,
)
def test_group_query_attention(check, rows, past, new, how):
    q, k, v = floats(rows, new, 128), floats(rows, new, 64), floats(rows, new, 64)
    caches = [floats(rows, 2, past, 32) for _ in range(2)]
    lengths = [np.full(rows, past + new - 1, i32), i32(past + new)]
    rest = [*caches, *lengths, *(angles(16, 8) if "do_rotary" in how else [None, None])]
    how = {"num_heads": 4, "kv_num_heads": 2, "outputs": 3, **how}
    check("GroupQueryAttention", [q, k, v, *rest], **how)
    check("GroupQueryAttention", [np.dstack([q, k, v]), None, None, *rest], **how)
    more = [None, floats(rows, 1, new, past + new), floats(4)]
    check("GroupQueryAttention", [q, k, v, *rest, *more], **how)


@each("past, new", [(0, 5), (6, 1)])
def test_rows_of_different_lengths(scope, past, new):
    """What lies past a row's length is unspecified."""
    used = i32([past + new, past + new - 2])
    operands = [floats(2, new, 64), floats(2, new, 32), floats(2, new, 32)]
    operands += [floats(2, 1, past, 32), floats(2, 1, past, 32), used - 1, used[0], *angles(9, 16)]
    how = {"num_heads": 2, "kv_num_heads": 1, "do_rotary": 1, "outputs": 3}
    model, inputs = one_node("com.microsoft.GroupQueryAttention", operands, **how)
    ours, theirs = Model(scope, model)(inputs), session(model).run(None, inputs)
    for row, n in enumerate(used):
        assert_close(*([x[row][..., :n, :] for x in side] for side in (ours, theirs)))


@each("interleaved", [0, 1])
def test_rotary_embedding(check, interleaved):
    how = {"interleaved": interleaved}
    check("RotaryEmbedding", [floats(2, 5, 16), integers(0, 9, 2, 5), *angles(9, 4)], **how)
    check("RotaryEmbedding", [floats(2, 3, 5, 8), ints(2), *angles(9, 4)], **how)
    operands = [floats(2, 5, 16), integers(0, 9, 2, 5), *angles(9, 2)]
    check("RotaryEmbedding", operands, num_heads=2, rotary_embedding_dim=4, **how)


@each("bits", [2, 4, 8])
@each("depth", [64, 80])
def test_products_of_few_bits(check, bits, depth):
    blocks = -(-depth // 32)
    operands = [floats(2, 3, depth), integers(0, 256, 5, blocks, 4 * bits, dtype=u8)]
    operands.append(floats(5 * blocks))
    zeros = integers(0, 256, 5 * -(-blocks * bits // 8), dtype=u8)
    how = {"K": depth, "N": 5, "bits": bits, "block_size": 32}
    check("MatMulNBits", operands, fixed=[1, 2], **how)
    check("MatMulNBits", [*operands, zeros, None, floats(5)], fixed=[1, 2, 3], **how)
    if bits == 4:
        check("MatMulNBits", [*operands, floats(5 * blocks)], fixed=[1, 2, 3], **how)


@each("bits", [4, 8])
def test_gathering_quantized_rows(check, bits):
    operands = [integers(0, 256, 7, 6 * bits, dtype=u8), integers(-7, 7, 2, 3), floats(7, 3)]
    check("GatherBlockQuantized", operands, bits=bits, block_size=16)
    zeros = integers(0, 256, 7, -(-3 * bits // 8), dtype=u8)
    check("GatherBlockQuantized", [*operands, zeros], bits=bits, block_size=16)


def quantized(*shape):
    """Of seven bits, since some of ONNX Runtime's kernels for eight saturate on the way."""
    return [integers(0, 128, *shape, dtype=u8), f32(0.02), u8(60)]


def test_integer_products(check):
    (a, *of_a), (b, *of_b) = quantized(2, 3, 8), quantized(8, 24)
    scales, bias = np.abs(floats(24)), floats(24)
    check("DynamicQuantizeMatMul", [floats(2, 3, 8), b, scales, b[0], bias])
    check("MatMulIntegerToFloat", [a, b, of_a[0], scales, of_a[1], b[0], bias])
    check("QAttention", [a, b, bias, of_a[0], of_b[0], i32([3, 2]), of_a[1], of_b[1]], num_heads=2)
    gemm = [a[0], *of_a, b, *of_b, integers(-99, 99, 24, dtype=i32)]
    check("QGemm", gemm, alpha=0.5)
    check("QGemm", [*gemm, f32(0.05), u8(100)], tolerance=1)
    weights = [integers(-60, 60, 2, n, 20, dtype=np.int8) for n in (3, 5)]
    operands = [floats(4, 2, 3), *weights, floats(2, 40), *[None] * 4]
    operands += [f32([0.01, 0.02]), np.zeros(2, np.int8)] * 2
    check("DynamicQuantizeLSTM", operands, hidden_size=5, direction="bidirectional", outputs=3)


def test_quantized_layers(check):
    """A tie may be rounded either way, by 1."""
    x, to = quantized(2, 3, 4, 4), [f32(0.013), u8(90)]
    for name in "QLinearAdd", "QLinearMul":
        check(name, [*x, *quantized(4), *to], tolerance=1)
    for name in "QLinearSigmoid", "QLinearLeakyRelu", "QLinearGlobalAveragePool":
        check(name, [*x, *to], tolerance=1)
    check("QLinearConcat", [*to, *x, *x], axis=1, tolerance=1)
    check("QuantizeLinear", [floats(3, 4), *to])
    check("DequantizeLinear", x)
