"""Subgraphs, functions, sequences, and shapes that depend on values."""

import ctypes

import numpy as np
import pytest
from binding import RillError, Tensor, function, sized
from graphs import agree, assert_close, floats, ints, one_node, parsed
from running import Model

yes, no = np.array(True), np.array(False)


def is_planned(model, inputs):
    given = [model.scope.put(inputs[name]) for name in model.inputs]
    plan = function("program_plan")
    return bool(plan(model.scope.handle, model.program, (Tensor * len(given))(*given), 0))


def test_shape_arithmetic_folds_into_one_plan(scope):
    model = parsed("""g (float[N, M] x) => (float[?, ?] y) {
        s = Shape(x)
        n = ReduceProd(s)
        one = Constant<value_ints = [1]>()
        is_row = Equal(n, one)
        t = If(is_row) <
            then_branch = a () => (int64[2] u) { u = Concat<axis = 0>(one, one) },
            else_branch = b () => (int64[2] v) { v = Concat<axis = 0>(one, n) }>
        y = Reshape(x, t)
    }""")
    sets = [{"x": floats(*shape)} for shape in ((2, 3), (1, 1), (4, 5), (2, 3))]
    assert is_planned(agree(scope, model, *sets), sets[0])


def test_shapes_that_depend_on_values(scope):
    model = parsed("""g (float[N] x) => (float[?, ?] y, int64[?] z) {
        zero = Constant<value_float = 0.0>()
        big = Greater(x, zero)
        at = NonZero(big)
        kept = Gather(x, at)
        top = ReduceMax<keepdims = 0>(x)
        limit = Cast<to = 7>(top)
        start = Constant<value_int = 0>()
        step = Constant<value_int = 1>()
        z = Range(start, limit, step)
        length = Shape(z)
        others = Shape<start = 1>(kept)
        size = Concat<axis = 0>(length, others)
        y = Expand(kept, size)
    }""")
    sets = [{"x": 4 * floats(n) + shift} for n, shift in ((9, 3), (9, 6), (5, -40), (9, 3))]
    assert not is_planned(agree(scope, model, *sets), sets[0])


def test_branches_of_different_shapes_on_a_computed_condition(scope):
    model = parsed(
        """g (float[N] x) => (float[?] y) {
        total = ReduceSum<keepdims = 0>(x)
        big = Greater(total, limit)
        doubled = Add(w, w)
        y = If(big) <
            then_branch = a () => (float[?] u) { u = Concat<axis = 0>(x, doubled) },
            else_branch = b () => (float[?] v) {
                small = Less(x, limit)
                v = Compress(x, small)
            }>
    }""",
        w=floats(2),
        limit=np.float32(0),
    )
    agree(scope, model, *({"x": floats(6) + shift} for shift in (2, -1, 2, -1)))


@pytest.mark.parametrize("most", [0, 1, 3, 50])
def test_nested_loops_that_grow_and_stop_early(scope, most):
    model = parsed(
        """g (float[2] x, int64 most) => (float[?] y, float[?, 2] z) {
        go = Constant<value = bool {1}>()
        scaled = Mul(w, w)
        y, z = Loop(most, go, x) <body = a (int64 i, bool c, float[?] so_far)
                                        => (bool more, float[?] longer, float[2] each) {
            each = Loop(i, "", x) <body = b (int64 j, bool d, float[2] p) => (bool e, float[2] q) {
                e = Identity(d)
                q = Add(p, scaled)
            }>
            longer = Concat<axis = 0>(so_far, each)
            size = Size(longer)
            more = Less(size, limit)
        }>
    }""",
        w=floats(2),
        limit=np.int64(12),
    )
    agree(scope, model, {"x": floats(2), "most": np.array(most)})


def test_a_loop_that_fills_a_sequence(scope):
    model = parsed("""g (float[N, 3] x) => (float[?, 3] y, float[3] z, int64 n) {
        rows = SplitToSequence<keepdims = 0>(x)
        count = SequenceLength(rows)
        none = SequenceEmpty()
        all = Loop(count, "", none) <body = a (int64 i, bool c, seq(float[3]) s)
                                             => (bool d, seq(float[3]) t) {
            d = Identity(c)
            row = SequenceAt(rows, i)
            square = Mul(row, row)
            t = SequenceInsert(s, square)
        }>
        first = Constant<value_int = 0>()
        z = SequenceAt(rows, first)
        one = SequenceInsert(all, z)
        other = SequenceInsert(all, z, first)
        fewer = SequenceErase(other)
        mapped = SequenceMap(fewer, z) <body = m (float[3] a, float[3] b) => (float[3] r) {
            r = Sub(a, b)
        }>
        y = ConcatFromSequence<axis = 0, new_axis = 1>(mapped)
        n = SequenceLength(one)
    }""")
    agree(scope, model, {"x": floats(5, 3)}, {"x": floats(300, 3)})


def test_scans_along_other_axes_and_backwards(scope):
    model = parsed("""g (float[2] s, float[2, T] x, float[T, 2] w) => (float[2] t, float[2, ?] y) {
        t, y = Scan(s, x, w) <num_scan_inputs = 2, scan_input_axes = [1, 0],
                              scan_input_directions = [0, 1], scan_output_axes = [-1],
                              scan_output_directions = [1],
                body = a (float[2] p, float[2] q, float[2] r) => (float[2] u, float[2] v) {
            m = Mul(p, r)
            u = Add(m, q)
            v = Neg(u)
        }>
    }""")
    agree(scope, model, {"s": floats(2), "x": floats(2, 6), "w": floats(6, 2)})


def test_functions_with_attributes_defaults_and_opsets_of_their_own(scope):
    model = parsed("""g (float[2, 3, 4] x) => (float[2, 3, 4] y, float[2, 3, 4] z) {
        y = local.Outer<slope = 0.5>(x)
        z = local.Outer(y, x)
    }
    <domain: "local", opset_import: ["" : 18, "local" : 1]>
    Outer <slope> (a, top) => (b) {
        c = local.Inner<leak : float = @slope>(a)
        b = Identity(c)
    }
    <domain: "local", opset_import: ["" : 11]>
    Inner <leak : float = 0.25> (a) => (b) {
        c = LeakyRelu<alpha : float = @leak>(a)
        b = Softmax(c)
    }""")

    def inner(x, leak):
        e = np.exp(np.where(x < 0, x * leak, x))
        return e / e.sum((1, 2), keepdims=True)

    x = floats(2, 3, 4)
    assert_close(Model(scope, model)({"x": x}), [inner(x, 0.5), inner(inner(x, 0.5), 0.25)])


def test_nodes_in_any_order_and_outputs_that_are_inputs_or_weights(scope):
    model = parsed(
        """g (float[3] x, float[3] w, float[1] unused) => (float[3] y, float[3] x, float[3] w) {
        y = Mul(b, a)
        b = Exp(a)
        a = Add(x, w)
    }""",
        w=floats(3),
    )
    assert agree(scope, model, {"x": floats(3), "unused": floats(1)}).inputs == ["x", "unused"]


def test_random_ops_give_new_numbers_from_a_seed(scope):
    model = parsed("""g (float[N] x) => (float[N] u, float[N] n, float[N] b, int32[1, 4000] m) {
        u = RandomUniformLike<low = 2.0, high = 4.0>(x)
        n = RandomNormalLike<mean = 1.0, scale = 3.0>(x)
        b = Bernoulli(x)
        logits = Constant<value = float[1, 3] {0.0, -1000.0, 1.0986123}>()
        m = Multinomial<sample_size = 4000>(logits)
    }""")
    inputs = {"x": np.full(4000, 0.2, np.float32)}
    loaded = Model(scope, model)
    u, n, b, m = first = loaded(inputs)
    assert u.min() >= 2 and u.max() <= 4 and abs(u.mean() - 3) < 0.05 and abs(b.mean() - 0.2) < 0.03
    assert abs(n.mean() - 1) < 0.2 and abs(n.std() - 3) < 0.2
    np.testing.assert_allclose(np.bincount(m[0]) / 4000, [0.25, 0, 0.75], atol=0.03)
    assert_close(Model(scope, model)(inputs), first, 0)
    for other in loaded(inputs), Model(scope, model, seed=1)(inputs):
        assert not any(map(np.array_equal, other, first))


def test_dropout_draws_only_in_training(scope):
    operands = [np.ones(4000, np.float32), np.float32(0.25), yes]
    model, inputs = one_node("Dropout", operands, outputs=2)
    loaded = Model(scope, model)
    y, stays = loaded(inputs)
    assert abs(stays.mean() - 0.75) < 0.03 and np.allclose(y, stays / 0.75)
    assert not np.array_equal(loaded(inputs)[1], stays) and loaded({**inputs, "x2": no})[1].all()
    model, inputs = one_node("Dropout", [*operands[:2], no], fixed=[1, 2])
    assert is_planned(Model(scope, model), inputs)


@pytest.mark.parametrize(
    "kind, operands, message",
    [
        ("Gather", [floats(3), ints(3)], "out of range"),
        ("GatherND", [floats(3, 4), ints(0, 4)], "out of range"),
        ("ScatterND", [floats(3, 4), ints(0, -5)[None], floats(1)], "out of range"),
        ("Reshape", [floats(3, 4), ints(5, -1)], 'Reshape "y0": '),
        ("Split", [floats(5), ints(2)], "do not add up"),
        ("Conv", [floats(1, 2, 3), floats(1, 2, 3, 3)], "same 1 to 3 axes"),
        ("Resize", [floats(1, 2, 2), None, None, ints(1, 7, 1 << 44)], "memory"),
    ],
)
def test_a_bad_input_fails_only_its_run(scope, kind, operands, message):
    model, inputs = one_node(kind, operands)
    with pytest.raises(RillError, match=message):
        Model(scope, model)(inputs)


def test_gradients_flow_through_a_model(scope):
    w, x = floats(3, 2), floats(4, 3)
    model = parsed("g (float[N, 3] x) => (float[N, 2] y) { h = MatMul(x, w) y = Tanh(h) }", w=w)
    loaded, watched = Model(scope, model), scope.watch(x)
    (gradient,) = scope.grad(scope.sum(*loaded.start({"x": watched}), None, False), [watched])
    assert_close([gradient.read()], [(1 - np.tanh(x @ w) ** 2) @ w.T])


@pytest.mark.parametrize("staged", ["", "at = NonZero(new)"])
def test_a_cache_that_is_given_up_is_updated_in_place(scope, staged):
    if function("device_name")(function("scope_device")(scope.handle)) != b"cpu":
        pytest.skip("a device's buffers have no address")
    model = parsed(
        f"""g (float[1, 9000, 8] past, float[1, 1, 8] new, int64[1] place)
        => (float[1, 9000, 8] present{", int64[3, ?] at" * bool(staged)}) {{
        present = TensorScatter(past, new, place) {staged}
    }}""",
        24,
    )
    loaded, expected, addresses = Model(scope, model, given_up=b"past*"), floats(1, 9000, 8), set()
    cache = scope.put(expected)
    for place in range(4):
        new = expected[:, place : place + 1] = floats(1, 1, 8)
        cache = loaded.start({"past": cache, "new": new, "place": ints(place)})[0].eval()
        storage = sized("rill_storage")
        function("storage_of")(cache, ctypes.byref(storage))
        addresses.add(storage.address)
    assert len(addresses) == 1 and np.array_equal(cache.read(), expected)
