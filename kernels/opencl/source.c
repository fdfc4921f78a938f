#include "kernels/opencl/source.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char templates[] = {
#include "kernels/opencl/templates.inc"
    0};

static const struct type {
    const char *name;
    size_t size;
    const char *wrapping; /* for an integer, the type in which overflow is defined */
    const char *narrow;   /* for a 16-bit float, which is held as bits, its name in the templates */
} types[] = {
    [RILL_BOOL] = {"uchar", 1, "uint", NULL},    [RILL_INT8] = {"char", 1, "uint", NULL},
    [RILL_INT16] = {"short", 2, "uint", NULL},   [RILL_INT32] = {"int", 4, "uint", NULL},
    [RILL_INT64] = {"long", 8, "ulong", NULL},   [RILL_UINT8] = {"uchar", 1, "uint", NULL},
    [RILL_UINT16] = {"ushort", 2, "uint", NULL}, [RILL_UINT32] = {"uint", 4, "uint", NULL},
    [RILL_UINT64] = {"ulong", 8, "ulong", NULL}, [RILL_FLOAT16] = {"ushort", 2, NULL, "half"},
    [RILL_FLOAT32] = {"float", 4, NULL, NULL},   [RILL_BFLOAT16] = {"ushort", 2, NULL, "bfloat"},
    [RILL_FLOAT64] = {"double", 8, NULL, NULL},
};

/* In the operands a, b and c. */
static const struct expression {
    const char *text;
    const char *for_integers; /* if that differs */
    bool wraps;
} expressions[] = {
    [RILL_OP_WHERE] = {"a ? b : c"},
    [RILL_OP_NEGATIVE] = {"-a", .wraps = true},
    [RILL_OP_ABS] = {"fabs(a)", "abs(a)"},
    [RILL_OP_SQUARE] = {"a * a", .wraps = true},
    [RILL_OP_ADD] = {"a + b", .wraps = true},
    [RILL_OP_SUBTRACT] = {"a - b", .wraps = true},
    [RILL_OP_MULTIPLY] = {"a * b", .wraps = true},
    [RILL_OP_MAXIMUM] = {"LARGER(a, b)"},
    [RILL_OP_MINIMUM] = {"SMALLER(a, b)"},
    [RILL_OP_DIVIDE] = {"a / b"},
    [RILL_OP_SQRT] = {"sqrt(a)"},
    [RILL_OP_EXP] = {"exp(a)"},
    [RILL_OP_LOG] = {"log(a)"},
    [RILL_OP_TANH] = {"tanh(a)"},
    [RILL_OP_EQUAL] = {"a == b"},
    [RILL_OP_NOT_EQUAL] = {"a != b"},
    [RILL_OP_LESS] = {"a < b"},
    [RILL_OP_LESS_EQUAL] = {"a <= b"},
    [RILL_OP_GREATER] = {"a > b"},
    [RILL_OP_GREATER_EQUAL] = {"a >= b"},
    [RILL_OP_LOGICAL_AND] = {"a & b"},
    [RILL_OP_LOGICAL_OR] = {"a | b"},
    [RILL_OP_LOGICAL_NOT] = {"!a"},
    [RILL_OP_FLOOR_DIVIDE] =
        {"QUOTIENT(a, b)", "b == 0 ? 0 : b < 0 && b == -1 ? -(ulong)a : a / b - OPPOSED(a % b, b)"},
    [RILL_OP_REMAINDER] =
        {"REMAINDER(a, b)",
         "b == 0 || (b < 0 && b == -1) ? 0 : a % b + (OPPOSED(a % b, b) ? b : 0)"},
    [RILL_OP_POW] = {"pow(a, b)", "b < 0 && abs(a) != 1 ? 0 : whole_power(a, b)"},
    [RILL_OP_SIGN] = {"a > 0 ? 1 : a < 0 ? -1 : a == 0 ? 0 : a"},
    [RILL_OP_ROUND] = {"rint(a)"},
    [RILL_OP_BITWISE_AND] = {"a & b"},
    [RILL_OP_BITWISE_OR] = {"a | b"},
    [RILL_OP_BITWISE_XOR] = {"a ^ b"},
    [RILL_OP_BITWISE_INVERT] = {"~a"},
    [RILL_OP_BITWISE_LEFT_SHIFT] = {"WITHIN(b) ? (ulong)a << b : 0"},
    [RILL_OP_BITWISE_RIGHT_SHIFT] = {"WITHIN(b) ? a >> b : a < 0 ? -1 : 0"},
    [RILL_OP_SIGNBIT] = {"signbit(a)"},
    [RILL_OP_COPYSIGN] = {"copysign(a, b)"},
    [RILL_OP_HYPOT] = {"hypot(a, b)"},
    [RILL_OP_ATAN2] = {"atan2(a, b)"},
    [RILL_OP_EXPM1] = {"expm1(a)"},
    [RILL_OP_LOG1P] = {"log1p(a)"},
    [RILL_OP_LOG2] = {"log2(a)"},
    [RILL_OP_LOG10] = {"log10(a)"},
    [RILL_OP_SIN] = {"sin(a)"},
    [RILL_OP_COS] = {"cos(a)"},
    [RILL_OP_TAN] = {"tan(a)"},
    [RILL_OP_ASIN] = {"asin(a)"},
    [RILL_OP_ACOS] = {"acos(a)"},
    [RILL_OP_ATAN] = {"atan(a)"},
    [RILL_OP_SINH] = {"sinh(a)"},
    [RILL_OP_COSH] = {"cosh(a)"},
    [RILL_OP_ASINH] = {"asinh(a)"},
    [RILL_OP_ACOSH] = {"acosh(a)"},
    [RILL_OP_ATANH] = {"atanh(a)"},
    [RILL_OP_ERF] = {"erf(a)"},
    [RILL_OP_FLOOR] = {"floor(a)"},
    [RILL_OP_CEIL] = {"ceil(a)"},
    [RILL_OP_TRUNC] = {"trunc(a)"},
    [RILL_OP_GELU] = {"a < -40 ? -0.0f : a * (erfc(OVER_ROOT_TWO(-a)) / 2)"},
    [RILL_OP_RANDOM] = {"threefry(a, b)"},
};

/* What picks and fills in a template. */
static const char *const kind_defines[] = {
    [RILL_KERNEL_MAP] = "#define MAP",
    [RILL_KERNEL_SUM] = "#define FOLD PLUS\n#define IDENTITY 0",
    [RILL_KERNEL_PROD] = "#define FOLD TIMES\n#define IDENTITY 1",
    [RILL_KERNEL_MAX] = "#define FOLD LARGER",
    [RILL_KERNEL_MIN] = "#define FOLD SMALLER",
    [RILL_KERNEL_ARGMAX] = "#define SEARCH >",
    [RILL_KERNEL_ARGMIN] = "#define SEARCH <",
    [RILL_KERNEL_SOFTMAX] = "#define SOFTMAX",
    [RILL_KERNEL_STANDARDIZE] = "#define STANDARDIZE",
    [RILL_KERNEL_MATMUL] = "#define FINISH",
    [RILL_KERNEL_PLACE] = "#define PLACE",
};

size_t source_dtype_size(rill_dtype dtype)
{
    return (size_t)dtype < COUNT_OF(types) ? types[dtype].size : 0;
}

bool source_knows_kind(rill_kernel_kind kind)
{
    return (size_t)kind < COUNT_OF(kind_defines) && kind_defines[kind];
}

bool source_knows(const struct device *device, const rill_map *map)
{
    for (size_t i = 0; map && i < map->n_steps; i++) {
        const rill_step *step = &map->steps[i];
        if (!source_dtype_size(step->dtype) ||
            (step->dtype == RILL_FLOAT64 && !device->has_double) ||
            step->opcode >= COUNT_OF(expressions) ||
            (step->n_args && step->opcode != RILL_OP_CAST && !expressions[step->opcode].text))
            return false;
    }
    return true;
}

static bool is_dense(const rill_map *map, const rill_operand *input)
{
    int64_t step = 1;
    for (size_t axis = map->rank; axis-- > 0; step *= map->dims[axis])
        if (input->strides[axis] != step)
            return false;
    return true;
}

size_t source_count_arguments(const rill_map *map)
{
    size_t count = map ? map->rank : 0;
    for (size_t i = 0; map && i < map->n_steps; i++)
        count += map->steps[i].opcode == RILL_OP_CONSTANT;
    for (size_t i = 0; map && i < map->n_inputs; i++) {
        count += 2;
        for (size_t axis = 0; !is_dense(map, &map->inputs[i]) && axis < map->rank; axis++)
            count += map->inputs[i].strides[axis] != 0;
    }
    return count;
}

/* 64-bit division is slow on GPUs, so indices are ints where they fit with room to spare. */
static bool fits_int(const rill_map *map)
{
    const int64_t most = INT32_MAX / 2;
    int64_t count = 1;
    for (size_t axis = 0; map && axis < map->rank; axis++)
        count *= map->dims[axis];
    for (size_t i = 0; map && i < map->n_inputs; i++) {
        int64_t reach = map->inputs[i].offset;
        for (size_t axis = 0; axis < map->rank; axis++)
            reach += (map->dims[axis] - 1) * llabs(map->inputs[i].strides[axis]);
        if (reach > most)
            return false;
    }
    return count <= most;
}

/* ---- Writing. Argument number N is called pN. ---- */

struct writer {
    struct source *source;
    void *const *buffers;
    FILE *text, *parameters;
};

static size_t add_value(struct writer *w, const char *type, const void *bytes, size_t size)
{
    struct argument *argument = &w->source->arguments[w->source->n_arguments];
    *argument = (struct argument){.size = size};
    memcpy(argument->bytes, bytes, size);
    fprintf(w->parameters, ", %s p%zu", type, w->source->n_arguments);
    return w->source->n_arguments++;
}

static size_t add_index(struct writer *w, int64_t value)
{
    return add_value(w, "long", &value, sizeof value);
}

static void write_position(struct writer *w, const rill_map *map, const rill_operand *input)
{
    fprintf(w->text, "(Index)p%zu", add_index(w, input->offset));
    bool dense = is_dense(map, input);
    for (size_t axis = 0; !dense && axis < map->rank; axis++)
        if (input->strides[axis] != 0)
            fprintf(w->text, " + i%zu * (Index)p%zu", axis, add_index(w, input->strides[axis]));
    fputs(dense ? " + i" : "", w->text);
}

static void write_load(struct writer *w, const rill_map *map, const rill_step *step)
{
    const rill_operand *input = &map->inputs[step->args[0]];
    size_t pointer = w->source->n_arguments++;
    w->source->arguments[pointer] = (struct argument){.buffer = w->buffers[input->buffer]};
    fprintf(w->parameters, ", global const %s *p%zu", types[step->dtype].name, pointer);
    fprintf(w->text, "p%zu[", pointer);
    write_position(w, map, input);
    fputs(step->dtype == RILL_BOOL ? "] != 0" : "]", w->text);
}

static void write_cast(FILE *text, rill_dtype from, rill_dtype to)
{
    if (to == RILL_BOOL)
        fputs("a != 0", text);
    else if (types[from].narrow)
        fprintf(text, "from_%s(a)", types[from].narrow);
    else if (types[to].narrow)
        fprintf(text, "to_%s(%s(a))", types[to].narrow,
                from == RILL_FLOAT32 ? "" : "ROUNDED_TO_ODD");
    else if (types[to].wrapping && !types[from].wrapping)
        fprintf(text, "isnan(a) ? 0 : convert_%s_sat_rtz(a)", types[to].name);
    else
        fputs("a", text);
}

static void write_step(struct writer *w, const rill_map *map, size_t index)
{
    const rill_step *step = &map->steps[index];
    const struct expression *expression = &expressions[step->opcode];
    const struct type *type = &types[step->dtype], *operand = type;
    fprintf(w->text, "    %s v%zu; {", type->name, index);
    for (size_t i = 0; i < step->n_args; i++) {
        operand = &types[map->steps[step->args[i]].dtype];
        fprintf(w->text, " %s %c = v%d;",
                expression->wraps && operand->wrapping ? operand->wrapping : operand->name,
                (int)('a' + i), step->args[i]);
    }
    fprintf(w->text, " v%zu = (%s)(", index, type->name);
    if (step->opcode == RILL_OP_LOAD)
        write_load(w, map, step);
    else if (step->opcode == RILL_OP_INDEX)
        write_position(w, map, &map->inputs[step->args[0]]);
    else if (step->opcode == RILL_OP_CONSTANT)
        fprintf(w->text, "p%zu", add_value(w, type->name, step->constant, type->size));
    else if (step->opcode == RILL_OP_RESULT)
        fputs("result", w->text);
    else if (step->opcode == RILL_OP_CAST)
        write_cast(w->text, map->steps[step->args[0]].dtype, step->dtype);
    else
        fputs(operand->wrapping && expression->for_integers ? expression->for_integers
                                                            : expression->text,
              w->text);
    fputs(step->dtype == RILL_BOOL ? ") & 1; }\n" : "); }\n", w->text);
}

/* A function from the index `i` to the map's value. Without a map, it passes `result` on. */
static void write_map(struct writer *w, const char *heading, const rill_map *map)
{
    fprintf(w->text, "%s\n{\n", heading);
    if (map) {
        fputs("    Index i0 = i;\n", w->text);
        for (size_t axis = map->rank - 1; axis > 0; axis--) {
            size_t size = add_index(w, map->dims[axis]);
            fprintf(w->text, "    Index i%zu = i0 %% (Index)p%zu; i0 /= (Index)p%zu;\n", axis, size,
                    size);
        }
        for (size_t i = 0; i < map->n_steps; i++)
            write_step(w, map, i);
        fprintf(w->text, "    return v%zu;\n}\n", map->n_steps - 1);
    } else {
        fputs("    return result;\n}\n", w->text);
    }
}

static const struct type *type_of(const rill_map *map, rill_dtype otherwise)
{
    return &types[map ? map->steps[map->n_steps - 1].dtype : otherwise];
}

static bool close_stream(FILE *stream)
{
    bool failed = !stream || ferror(stream);
    return stream && !fclose(stream) && !failed;
}

static bool write_program(struct source *source, const struct device *device,
                          const rill_kernel *kernel, const char *parameters, const char *maps)
{
    size_t size;
    FILE *text = open_memstream(&source->text, &size);
    if (!text)
        return false;
    const struct type *value = type_of(kernel->before, kernel->dtype);
    if (device->has_double)
        fputs("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n", text);
    fprintf(text, "%s\n#define GROUP %zu\n#define PARAMETERS %s\n#define ARGUMENTS",
            kind_defines[kernel->kind], device->group_size, parameters);
    for (size_t i = 0; i < source->n_arguments; i++)
        fprintf(text, ", p%zu", i);
    fprintf(
        text, "\ntypedef %s Index;\ntypedef %s Value;\ntypedef %s Wrapping;\ntypedef %s Stored;\n",
        fits_int(kernel->before) && fits_int(kernel->after) && fits_int(kernel->target) ? "int"
                                                                                        : "long",
        value->name, value->wrapping ? value->wrapping : value->name,
        type_of(kernel->after, kernel->dtype)->name);
    fprintf(text, "%s\n%s", templates, maps);
    return close_stream(text) && source->text;
}

bool source_write(struct source *source, const struct device *device, const rill_kernel *kernel,
                  void *const buffers[])
{
    char *maps = NULL, *parameters = NULL;
    size_t sizes[2];
    source->text = NULL;
    source->n_arguments = 0;
    struct writer w = {source, buffers, open_memstream(&maps, &sizes[0]),
                       open_memstream(&parameters, &sizes[1])};
    if (w.text && w.parameters) {
        if (kernel->before)
            write_map(&w, "Value before(Index i PARAMETERS)", kernel->before);
        if (kernel->target)
            write_map(&w, "Index target(Index i PARAMETERS)", kernel->target);
        write_map(&w, "Stored after(Index i, Value result PARAMETERS)", kernel->after);
    }
    bool closed = close_stream(w.text);
    closed &= close_stream(w.parameters);
    bool written =
        closed && maps && parameters && write_program(source, device, kernel, parameters, maps);
    free(maps);
    free(parameters);
    return written;
}
