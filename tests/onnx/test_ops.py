"""What ONNX's node tests leave out, beside ONNX Runtime: old opsets, and corners of new ones."""

import itertools

import numpy as np
import pytest
from binding import RillError
from graphs import agree, assert_close, floats, integers, ints, one_node
from running import Model

f32, each = np.float32, pytest.mark.parametrize


@pytest.fixture
def check(scope):
    def compare(kind, operands, opset=18, tolerance=2e-5, **more):
        agree(scope, *one_node(kind, operands, opset, **more), tolerance=tolerance)

    return compare


@each("opset", [7, 9, 10, 11, 12])
def test_axes_as_attributes(check, opset):
    x = floats(3, 1, 4, 5)
    check("Squeeze", [x], opset, axes=[1])
    check("Squeeze", [x], opset)
    check("Unsqueeze", [x], opset, axes=[4, 0])
    check("Split", [x], opset, outputs=2, axis=3, split=[1, 4])
    check("Split", [x], opset, outputs=2, axis=2)
    for name in "Sum", "Mean", "Max", "Min", "Prod", "L1", "L2", "LogSumExp", "SumSquare":
        check(f"Reduce{name}", [x], opset, axes=[0, 3], keepdims=0)
    for name in "Softmax", "LogSoftmax", "Hardmax":
        check(name, [x], opset)
        check(name, [x], opset, axis=2)


def test_opsets_before_inputs_took_over(check):
    x = floats(2, 3, 4, 5)
    check("Slice", [x], 9, starts=[1, -3], ends=[2**63 - 1, -1], axes=[1, 3])
    check("TopK", [x], 9, outputs=2, k=2, axis=2)
    check("Clip", [x], 7, min=-0.5)
    check("Clip", [x], 10, min=-0.5, max=0.25)
    for mode in "constant", "edge", "reflect":
        check("Pad", [x], 10, pads=[0, 1, 2, 0, 0, 0, 1, 3], mode=mode, value=1.5)
    check("Dropout", [x], 7, ratio=0.3)
    check("BatchNormalization", [x, floats(3), floats(3), floats(3), floats(3) ** 2], 7, spatial=1)
    check("Scatter", [x, integers(0, 3, 2, 1, 4, 5), floats(2, 1, 4, 5)], 9, axis=1)
    check("PRelu", [x, floats(3, 1, 1)], 7)
    check("GroupNormalization", [floats(2, 6, 5), floats(3), floats(3)], 18, num_groups=3)


@each("mode", ["nearest", "linear"])
def test_old_resizing(check, mode):
    x = floats(1, 2, 5, 7)
    check("Upsample", [x], 7, mode=mode, scales=[1.0, 1.0, 2.0, 1.5])
    check("Upsample", [x, f32([1, 1, 3, 2.5])], 9, mode=mode)
    for scales in (0.6, 0.5), (0.6, 2.5), (1.7, 1):
        check("Resize", [x, f32([1, 1, *scales])], 10, mode=mode)


@each("mode", ["nearest", "linear", "cubic"])
@each("places", ["half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric"])
def test_resizing(check, mode, places):
    x, how = floats(2, 3, 6, 9), {"mode": mode, "coordinate_transformation_mode": places}
    for rounding in "floor", "round_prefer_floor":
        for sizes in (13, 4), (1, 18), (6, 27):
            check("Resize", [x, None, None, ints(2, 3, *sizes)], nearest_mode=rounding, **how)
    check("Resize", [x, f32([]), f32([1, 1, 2, 0.71])], 11, **how)
    if mode != "cubic":
        check("Resize", [x, None, f32([1, 2, 1.5, 1])], **how)


def test_resizing_as_tensorflow_did(check):
    how = {"coordinate_transformation_mode": "tf_half_pixel_for_nn", "nearest_mode": "floor"}
    check("Resize", [floats(1, 1, 5, 4), f32([]), f32([]), ints(1, 1, 8, 3)], 11, **how)


@each("padding", ["SAME_UPPER", "SAME_LOWER", "VALID"])
@each("stride", [1, 2, 3])
def test_automatic_padding(check, padding, stride):
    x, how = floats(2, 4, 9, 8), {"auto_pad": padding, "strides": [stride, 2]}
    check("Conv", [x, floats(6, 2, 4, 3), floats(6)], group=2, **how)
    check("ConvTranspose", [x, floats(4, 3, 4, 3), floats(6)], group=2, **how)
    check("ConvTranspose", [x, floats(4, 3, 2, 1)], **how)
    for name in "MaxPool", "AveragePool", "LpPool":
        check(name, [x], 19, kernel_shape=[4, 3], **how)


@each("order", [0, 1])
def test_places_of_maxima(check, order):
    for x in floats(2, 3, 7), floats(2, 3, 7, 6), floats(2, 2, 4, 5, 6):
        n = x.ndim - 2
        how = {"kernel_shape": [3] * n, "pads": [1] * 2 * n, "strides": [2] * n}
        check("MaxPool", [x], outputs=2, storage_order=order, **how)


def test_unpooling_into_a_given_shape(check):
    places = ints(0, 8, 16, 18).reshape(1, 1, 2, 2)
    operands = [floats(1, 1, 2, 2), places, ints(1, 1, 5, 5)]
    check("MaxUnpool", operands, kernel_shape=[2, 2], strides=[2, 2])


@each("dtype", [np.int32, np.int64])
def test_integer_arithmetic_truncates(check, dtype):
    a, b = np.meshgrid(np.arange(-9, 10, dtype=dtype), np.array([-4, -1, 1, 3], dtype))
    check("Div", [a, b])
    check("Mod", [a, b])
    check(
        "Mod",
        [
            a,
            b,
        ],
        fmod=1,
    )
    check("Pow", [b, a])
    check("ReduceMean", [a * b, ints(0)])
    check("MatMul", [a, b.T])


def test_slices(check):
    ends = [-(2**63), -9, -5, -1, 0, 2, 5, 9]
    for start, end, step in itertools.product([*ends, 2**63 - 1], ends, [1, 2, -1, -3]):
        check("Slice", [np.arange(5), ints(start), ints(end), ints(0), ints(step)])


@each("reduction", ["none", "add", "mul", "max", "min"])
def test_scatters_with_repeats(check, reduction):
    count = 1 if reduction == "none" else 37
    places = integers(-3, 3, count, 2)
    check("ScatterND", [floats(3, 4, 2), places, floats(count, 2)], reduction=reduction)
    operands = [floats(3, 4), places, floats(count, 2)]
    check("ScatterElements", operands, reduction=reduction)


def test_gathers(check):
    x = floats(3, 4, 5)
    check("GatherElements", [x, integers(-4, 4, 2, 6, 1)], axis=1)
    check("GatherND", [x, integers(-4, 4, 3, 2, 2, 2)], batch_dims=1)
    check("GatherND", [x, integers(0, 3, 0, 1)])
    check("Gather", [x, np.int64(-2)], axis=1, fixed=[1])
    check("OneHot", [integers(-7, 7, 3, 2), np.int64(5), f32([2, 7])], axis=1)


def test_empty_tensors(check):
    x = floats(0, 4)
    for name in "Relu", "Softmax", "NonZero", "Transpose", "Flatten":
        check(name, [x])
    check("MatMul", [x, floats(4, 3)])
    check("Concat", [x, floats(2, 4)], axis=0)
    check("TopK", [floats(3, 4), ints(0)], outputs=2)
    check("Conv", [floats(0, 2, 5, 5), floats(3, 2, 3, 3)])
    check("RoiAlign", [floats(1, 2, 5, 5), x, ints()])
    check("NonMaxSuppression", [floats(1, 0, 4), floats(1, 2, 0), ints(3)])
    check("Expand", [floats(1, 4), ints(0, 1)])
    check("Tile", [floats(2, 4), ints(0, 2)])
    check("Unique", [floats(0)], outputs=4)


def boxes(n, size):
    corners = np.abs(floats(n, 2)) * size / 3 - 2
    return np.hstack([corners, corners + np.abs(floats(n, 2)) * size / 2])


def test_suppression(check):
    operands = [boxes(400, 20).reshape(2, 200, 4), floats(2, 3, 200), ints(30), f32([0.4])]
    check("NonMaxSuppression", operands)
    check("NonMaxSuppression", [*operands, f32([0.5])], center_point_box=1)


@each("samples", [0, 2])
@each("mode", ["avg", "max"])
def test_regions(check, samples, mode):
    operands = [floats(2, 3, 12, 16), boxes(9, 30), integers(0, 2, 9)]
    how = {"output_height": 3, "output_width": 2, "sampling_ratio": samples, "mode": mode}
    check("RoiAlign", operands, 10, spatial_scale=0.5, coordinate_transformation_mode=None, **how)
    check("RoiAlign", operands, 16, spatial_scale=0.5, **how)


def test_whole_regions(check):
    regions = np.hstack([integers(0, 2, 9, 1, dtype=f32), boxes(9, 30)])
    check("MaxRoiPool", [floats(2, 3, 12, 16), regions], pooled_shape=[3, 2], spatial_scale=0.5)


@each("mode", ["linear", "nearest", "cubic"])
@each("border", ["zeros", "border", "reflection"])
@each("aligned", [0, 1])
def test_grids_that_reach_far_outside(check, mode, border, aligned):
    how = {"mode": mode, "padding_mode": border, "align_corners": aligned}
    check("GridSample", [floats(2, 3, 5, 6), 2 * floats(2, 7, 4, 2)], 20, **how)
    if mode != "cubic":
        check("GridSample", [floats(1, 2, 3, 4, 5), floats(1, 2, 3, 4, 3)], 20, **how)


GATES = {"RNN": 1, "GRU": 3, "LSTM": 4}


@each("kind", GATES)
@each("direction", ["forward", "reverse", "bidirectional"])
@each("steps", [5, 43])
def test_recurrent_layers(check, kind, direction, steps):
    ways, width, states = 1 + (direction == "bidirectional"), 6 * GATES[kind], 1 + (kind == "LSTM")
    weights = [floats(ways, width, 4), floats(ways, width, 6) / 4, floats(ways, 2 * width)]
    x, lengths = floats(steps, 3, 4), np.array([steps, 1, steps - 2], np.int32)
    first = [floats(ways, 3, 6) for _ in range(states)] + [floats(ways, 18)] * (states - 1)
    how = {"hidden_size": 6, "direction": direction, "outputs": 1 + states}
    check(kind, [x, *weights[:2]], fixed=[1, 2], **how)
    check(kind, [x, *weights, lengths, *first], **how)
    check(kind, [x, *weights, np.array([2, 0, 1], np.int32), *first], **how)
    extra = {"RNN": {}, "GRU": {"linear_before_reset": 1}, "LSTM": {"input_forget": 1}}[kind]
    check(kind, [x, *weights], clip=0.7, **how, **extra)
    check(kind, [x, *weights], **{**how, "outputs": ["", "h"]})


def test_recurrent_activations(check):
    operands = [floats(4, 2, 3), floats(1, 20, 3), floats(1, 20, 5)]
    names = ["HardSigmoid", "Softsign", "ScaledTanh"]
    parameters = {"activation_alpha": [0.3, 1.5], "activation_beta": [0.4, 0.7]}
    check("LSTM", operands, hidden_size=5, activations=names, **parameters)


@each("n", [8, 15])
def test_transforms(check, n):
    x = floats(2, 11, 3, 2)
    for inverse in 0, 1:
        check("DFT", [x, np.int64(n)], 17, axis=1, inverse=inverse)
    check("DFT", [x[..., :1], np.int64(n), np.int64(1)], 20, onesided=1)
    check("STFT", [floats(2, 64, 1), np.int64(5), floats(n)], 17)


def as_complex(x):
    return x[..., 0] + 1j * x[..., 1].astype(float) if x.shape[-1] == 2 else x[..., 0] + 0j


def check_transform(scope, case, expected):
    """Beside NumPy in float64, since ONNX Runtime's own error grows with the length."""
    model, inputs = case
    parts = [expected.real, expected.imag] if expected.dtype.kind == "c" else [expected]
    assert_close(Model(scope, model)(inputs), [np.stack(parts, -1).astype(f32)], 1e-6)


@each("n", [1, 4410, 100_003, 1 << 18])
def test_transforms_of_any_length(scope, n):
    x, length = floats(1, max(n - 2, 1), 2, 2), np.int64(n)
    for signal, inverse, onesided, transform in [
        (x, 0, 0, np.fft.fft),
        (x, 1, 0, np.fft.ifft),
        (x, 1, 1, np.fft.irfft),
        (x[..., :1], 0, 0, np.fft.fft),
        (x[..., :1], 0, 1, lambda z, *more: np.fft.rfft(z.real, *more)),
    ]:
        case = one_node("DFT", [signal, length], 17, axis=1, inverse=inverse, onesided=onesided)
        check_transform(scope, case, transform(as_complex(signal), n, 1))


@each("parts", [1, 2])
@each(
    "samples, n, step",
    [(4000, 400, 160), (50, 7, 1), (50, 10, 10), (53, 5, 8), (9, 9, 2), (9, 4, 2**63 - 1)],
)
def test_frames(scope, samples, n, step, parts):
    x, window = floats(2, samples, parts), floats(n)
    frames = np.lib.stride_tricks.sliding_window_view(as_complex(x), n, 1)[:, ::step]
    expected = np.fft.fft(frames * window)[..., : n // 2 + 1 if parts == 1 else n]
    case = one_node("STFT", [x, np.int64(step), window], 17, onesided=int(parts == 1))
    check_transform(scope, case, expected)


def test_a_window_must_be_as_long_as_a_frame(scope):
    model, inputs = one_node("STFT", [floats(1, 50, 1), np.int64(4), floats(9), np.int64(16)], 17)
    with pytest.raises(RillError, match="its window has 9 samples, and its frames have 16"):
        Model(scope, model).start(inputs)[0].read()


def test_gradients_flow_through_frames(scope):
    """By Parseval's theorem, the energy counts each sample n times for each frame that has it."""
    model, inputs = one_node(
        "STFT", [floats(1, 10, 1), np.int64(2), None, np.int64(6)], 17, onesided=0
    )
    x = scope.watch(inputs["x0"])
    (spectra,) = Model(scope, model).start(inputs | {"x0": x})
    (gradient,) = scope.grad(scope.sum(scope.square(spectra), None, False), [x])
    frames = f32([1, 1, 2, 2, 3, 3, 2, 2, 1, 1])[:, None]
    assert_close([gradient.read()], [2 * 6 * frames * inputs["x0"]])


def test_determinants(check):
    check("Det", [floats(3, 2, 7, 7)])
    check("Det", [f32([[0, 1, 2], [0, 3, 4], [0, 5, 7]])])


def test_half_precision(check):
    x, w = floats(2, 3, 8, 8).astype(np.float16), floats(4, 3, 3, 3).astype(np.float16)
    check("Conv", [x, w], tolerance=1e-3)
    check("LayerNormalization", [x, x[0, 0, 0]], outputs=3, tolerance=1e-3)
    check("InstanceNormalization", [x, w[0, 0, 0], w[0, 0, 1]], tolerance=1e-3)
    check("Resize", [x, None, f32([1, 1, 2, 2])], mode="linear", tolerance=1e-3)
    check("MaxPool", [x], kernel_shape=[2, 2], tolerance=0)
