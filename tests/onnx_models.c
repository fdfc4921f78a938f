#include "tests/onnx_models.h"

/* ---- Protobuf ---- */

static char memory[1 << 16], *next = memory;

static rill_string joined(const rill_string parts[], size_t n)
{
    rill_string all = {next};
    for (size_t i = 0; i < n; all.length += parts[i++].length)
        next = mempcpy(next, parts[i].bytes, parts[i].length);
    return all;
}
#define JOIN(...) joined((rill_string[]){__VA_ARGS__}, COUNT_OF(((rill_string[]){__VA_ARGS__})))

static rill_string varint(uint64_t value)
{
    rill_string it = {next};
    do
        next[it.length++] = (char)((value & 0x7f) | (value > 0x7f) << 7);
    while (value >>= 7);
    next += it.length;
    return it;
}

static rill_string number(uint64_t field, int64_t value)
{
    return JOIN(varint(field << 3), varint((uint64_t)value));
}

static rill_string nested(uint64_t field, rill_string bytes)
{
    return JOIN(varint(field << 3 | 2), varint(bytes.length), bytes);
}
#define PART(field, ...) nested(field, JOIN(__VA_ARGS__))

static rill_string text(uint64_t field, const char *value)
{
    return nested(field, (rill_string){value, strlen(value)});
}

/* ---- ONNX ---- */

enum { FLOAT = 1, INT64 = 7, BOOL = 9 };

/* A field for each name in a list that has commas between them. */
static rill_string names(uint64_t field, const char *list)
{
    rill_string first = nested(field, (rill_string){list, strcspn(list, ",")});
    return strchr(list, ',') ? JOIN(first, names(field, strchr(list, ',') + 1)) : first;
}

#define NOTHING ((rill_string){""})
#define CALL(out, type, in, ...) names(1, in), names(2, out), text(4, type), __VA_ARGS__
#define NODE(out, type, in, ...) PART(1, CALL(out, type, in, __VA_ARGS__))
#define INT(name, value) PART(5, text(1, name), number(3, value), number(20, 2))
#define GRAPH(name, ...) PART(5, text(1, name), PART(6, __VA_ARGS__), number(20, 5))
#define INPUT(name) PART(11, text(1, name))
#define OUTPUT(name) PART(12, text(1, name))
#define SCALAR(name, type, field, value) \
    PART(5, number(2, type), number(field, value), text(8, name))

static rill_string model_of(rill_string body, rill_string function)
{
    rill_string shape =
        PART(2, PART(1, text(2, "rows")), PART(1, number(1, SAMPLE_STEPS)), PART(1, number(1, 2)));
    rill_string x = PART(11, text(1, "x"), PART(2, PART(1, number(1, FLOAT), shape)));
    return JOIN(number(1, 10), PART(7, body, x, OUTPUT("y")), function, PART(8, number(2, 18)));
}

static rill_string planned(void)
{
    static const float eye[] = {1, 0, 0, 1};
    rill_string sum =
        PART(7, CALL(",c", "RNN", "a,b,b", INT("layout", 1),
                     PART(5, text(1, "activations"), text(9, "Relu"), number(20, 8))));
    return model_of(
        JOIN(PART(5, number(1, 1), number(1, 2), number(1, 2), number(2, FLOAT), text(8, "eye"),
                  nested(9, (rill_string){(const char *)eye, sizeof eye})),
             SCALAR("yes", BOOL, 5, 1), NODE("shape", "Shape", "x", NOTHING),
             NODE("same", "Reshape", "x,shape", NOTHING),
             NODE("h", "Sum", "same,eye", text(7, "own")),
             NODE("y", "If", "yes",
                  GRAPH("then_branch", NODE("t", "Flatten", "h", NOTHING), OUTPUT("t")),
                  GRAPH("else_branch", OUTPUT("x")))),
        PART(25, text(1, "Sum"), text(10, "own"), names(4, "a,b"), text(5, "c"), sum));
}

static rill_string staged(void)
{
    rill_string body = JOIN(
        INPUT("i"), INPUT("go"), INPUT("sum"), NODE("step", "SequenceAt", "steps,i", NOTHING),
        NODE("more", "Add", "sum,step", NOTHING), OUTPUT("go"), OUTPUT("more"), OUTPUT("step"));
    return model_of(JOIN(SCALAR("zero", INT64, 7, 0),
                         NODE("steps", "SplitToSequence", "x", INT("axis", 1), INT("keepdims", 0)),
                         NODE("n", "SequenceLength", "steps", NOTHING),
                         NODE("first", "SequenceAt", "steps,zero", NOTHING),
                         NODE("none", "Sub", "first,first", NOTHING),
                         NODE("total,all", "Loop", "n,,none", GRAPH("body", body)),
                         NODE("last", "Gather", "all,zero", NOTHING),
                         NODE("at", "NonZero", "last", NOTHING),
                         NODE("ends", "ReduceMax", "at,axes", INT("keepdims", 0)),
                         PART(5, number(1, 1), number(2, INT64), number(7, 1), text(8, "axes")),
                         NODE("size", "Add", "ends,axes", NOTHING),
                         NODE("y", "Reshape", "total,size", NOTHING)),
                    NOTHING);
}

rill_string sample_model(enum sample which)
{
    static rill_string made[N_SAMPLES];
    if (!made[which].length)
        made[which] = which == ONE_PLAN ? planned() : staged();
    EXPECT(next < memory + sizeof memory);
    return made[which];
}

rill_tensor *sample_input(rill_scope *scope, int64_t rows)
{
    rill_tensor *numbers = rill_arange(scope, RILL_FLOAT32, 1, rows * SAMPLE_STEPS * 2 + 1, 1);
    return rill_reshape(scope, numbers, RILL_SHAPE(rows, SAMPLE_STEPS, 2));
}

rill_status sample_check(rill_tensor *y, int64_t rows)
{
    float values[64];
    rill_status status = rill_read(y, values, (size_t)rows * 2 * sizeof *values);
    for (int64_t i = 0; !status && i < 2 * rows; i++)
        EXPECT_EQ(values[i], SAMPLE_STEPS * (i / 2 * SAMPLE_STEPS * 2 + i % 2 + SAMPLE_STEPS));
    return status;
}
