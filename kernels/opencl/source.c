/* One walk over the maps gives both an outline and, when there is a stream for it, the text, so the
 * two cannot disagree. Whatever the text depends on must go into the key. */
#include "kernels/opencl/source.h"

#include "kernels/opencl/templates.inc"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    OWN_ARGUMENTS = 27,
    OWN_BESIDE_SIZES = 8
}; /* the most that a template has, with `first_group` */

static const struct form_text {
    const char *define;
    const unsigned char *parts[5];
    bool has_parameter;
    unsigned char more_kernels;
    unsigned uses;
} forms[] = {
    [FORM_DENSE] = {"DENSE", {dense_cl}},
    [FORM_CHAIN] = {"CHAIN", {sizes_h, chain_cl}},
    [FORM_MAP] = {"MAP", {map_cl}},
    [FORM_PLACE] = {"PLACE", {map_cl}},
    [FORM_TRANSPOSE] = {"TRANSPOSE", {transpose_cl}},
    [FORM_SUM] = {"SUM", {totals_cl, tallies_cl, reduce_cl}},
    [FORM_DOT] = {"DOT", {totals_cl, tallies_cl, reduce_cl}, .uses = USES_WIDE},
    [FORM_MEAN] = {"MEAN", {totals_cl, tallies_cl, reduce_cl}, true},
    [FORM_OFFSETS] = {"OFFSETS", {totals_cl, tallies_cl, reduce_cl}, true},
    [FORM_VARIANCE] = {"VARIANCE", {totals_cl, tallies_cl, reduce_cl}, true},
    [FORM_DEVIATION] = {"DEVIATION", {totals_cl, tallies_cl, reduce_cl}, true},
    [FORM_PROD] = {"PROD", {totals_cl, tallies_cl, reduce_cl}},
    [FORM_MAX] = {"MAXIMUM", {totals_cl, tallies_cl, reduce_cl}},
    [FORM_MIN] = {"MINIMUM", {totals_cl, tallies_cl, reduce_cl}},
    [FORM_ARGMAX] = {"ARGMAX", {entries_cl, totals_cl, tallies_cl, reduce_cl}},
    [FORM_ARGMIN] = {"ARGMIN", {entries_cl, totals_cl, tallies_cl, reduce_cl}},
    [FORM_SCAN_SUM] = {"SUM", {totals_cl, tallies_cl, scan_cl}},
    [FORM_SCAN_PROD] = {"PROD", {totals_cl, tallies_cl, scan_cl}},
    [FORM_SOFTMAX] = {"SOFTMAX", {rows_cl}},
    [FORM_STANDARDIZE] = {"STANDARDIZE", {rows_cl}, true},
    [FORM_RMS_NORM] = {"RMS_NORM", {rows_cl}, true},
    [FORM_NONFINITE_SUM] = {"NONFINITE_SUM", {nonfinite_cl}},
    [FORM_SORT] = {"SORT", {entries_cl, sort_cl}, .more_kernels = 1},
    [FORM_RADIX_SORT] = {"SORT", {entries_cl, radix_cl}, .more_kernels = 2},
    [FORM_GATHER] = {"GATHER", {faults_cl, indexing_cl}, .more_kernels = 1},
    [FORM_SCATTER] = {"SCATTER", {faults_cl, indexing_cl}, .more_kernels = 1},
    [FORM_ASSIGN] = {"ASSIGN", {faults_cl, indexing_cl}, .more_kernels = 1},
    [FORM_TILED_PRODUCT] = {"TILED_PRODUCT",
                            {sizes_h, tiles_cl, factors_cl, product_tiled_cl},
                            .uses = USES_WIDE},
    [FORM_SERIAL_PRODUCT] = {"SERIAL_PRODUCT",
                             {sizes_h, tiles_cl, factors_cl, product_serial_cl},
                             .uses = USES_WIDE},
    [FORM_DIRECT_PRODUCT] = {"DIRECT_PRODUCT",
                             {sizes_h, tiles_cl, factors_cl, product_direct_cl},
                             .uses = USES_WIDE},
    [FORM_TILED_ATTENTION] = {"TILED_ATTENTION",
                              {sizes_h, tiles_cl, faults_cl, attention_cl, attention_tiled_cl},
                              true,
                              .uses = USES_WIDE | USES_EXPONENTIALS},
    [FORM_SERIAL_ATTENTION] = {"SERIAL_ATTENTION",
                               {sizes_h, tiles_cl, faults_cl, attention_cl, attention_serial_cl},
                               true,
                               .uses = USES_WIDE | USES_EXPONENTIALS},
    [FORM_DEPTHWISE] = {"DEPTHWISE", {sizes_h, windows_cl}, .uses = USES_WIDE},
    [FORM_MAX_POOL] = {"MAX_POOL", {sizes_h, windows_cl}},
    [FORM_AVG_POOL] = {"AVG_POOL", {sizes_h, windows_cl}, .uses = USES_WIDE},
    [FORM_FFT] = {"FFT", {sizes_h, butterflies_cl, fourier_cl}, true},
    [FORM_REAL_FFT] = {"REAL_FFT", {sizes_h, butterflies_cl, fourier_cl}, true, .more_kernels = 1},
    [FORM_REAL_INVERSE_FFT] = {"REAL_INVERSE_FFT", {sizes_h, butterflies_cl, fourier_cl}, true},
};

size_t source_kernels(enum form form)
{
    return 1U + forms[form].more_kernels;
}

/* ---- The maps. Buffer N is called bN. ---- */

struct walk {
    struct outline *outline;
    const struct device *device;
    const struct recipe *recipe;
    FILE *text; /* NULL for the outline alone */
    const char *buffer_types[MOST_MAPS * RILL_MAP_MAX_INPUTS];
    unsigned uses;
};

#define WRITE(w, ...) ((w)->text ? (void)fprintf((w)->text, __VA_ARGS__) : (void)0)

/* Returns `choice`, which is below 256, once it is in the key. */
static size_t keyed(struct walk *w, size_t choice)
{
    w->outline->key[w->outline->key_size++] = (unsigned char)choice;
    return choice;
}

static size_t add_word(struct walk *w, int64_t word)
{
    w->outline->words[w->outline->n_words] = word;
    return w->outline->n_words++;
}

static void walk_coordinates(struct walk *w, const rill_map *map)
{
    size_t axis = keyed(w, map->rank) - 1;
    if (keyed(w, axis > 0 && map->dims[axis] == w->recipe->width)) {
        WRITE(w, "    Index i%zu = column, i0 = row;\n", axis);
        axis--;
    } else {
        WRITE(w, "    Index i0 = i;\n");
    }
    for (; axis > 0; axis--) {
        size_t size = add_word(w, map->dims[axis]);
        WRITE(w, "    Index i%zu = i0 %% (Index)WORD(%zu); i0 /= (Index)WORD(%zu);\n", axis, size,
              size);
    }
}

static bool is_dense(const rill_map *map, const rill_operand *input)
{
    int64_t step = 1;
    for (size_t axis = map->rank; axis-- > 0; step *= map->dims[axis])
        if (input->strides[axis] != step)
            return false;
    return true;
}

/* A stride of 1 is written out for the last axis, where it lets a loop be vectorised. */
static void walk_position(struct walk *w, const rill_map *map, size_t index)
{
    const rill_operand *input = &map->inputs[index];
    size_t offset = add_word(w, input->offset);
    bool dense = keyed(w, is_dense(map, input));
    WRITE(w, "    Index at%zu = (Index)WORD(%zu)%s", index, offset, dense ? " + i" : "");
    for (size_t axis = 0; !dense && axis < map->rank; axis++) {
        int64_t stride = input->strides[axis];
        size_t sort = keyed(w, stride == 0 ? 0 : stride == 1 && axis == map->rank - 1 ? 1 : 2);
        if (sort == 1)
            WRITE(w, " + i%zu", axis);
        if (sort == 2) {
            size_t word = add_word(w, stride);
            WRITE(w, " + i%zu * (Index)WORD(%zu)", axis, word);
        }
    }
    WRITE(w, ";\n");
}

static const char *bits_of(size_t size)
{
    return size == 1 ? "uchar" : size == 2 ? "ushort" : size == 4 ? "uint" : "ulong";
}

static void walk_constant(struct walk *w, const rill_step *step, const struct type *type)
{
    int64_t words[2] = {0};
    memcpy(words, step->constant, type->size);
    size_t first = add_word(w, words[0]);
    if (type->size == 16) {
        add_word(w, words[1]);
        WRITE(w, " = as_%s((long2)(WORD(%zu), WORD(%zu)));\n", type->name, first, first + 1);
    } else {
        WRITE(w, " = as_%s((%s)WORD(%zu));\n", type->name, bits_of(type->size), first);
    }
}

/* `buffers` has each input's number plus one, once it has been loaded. */
static void walk_step(struct walk *w, const rill_map *map, size_t index, size_t buffers[])
{
    const rill_step *step = &map->steps[index];
    const struct type *type = type_of(w->device, step->dtype);
    keyed(w, step->opcode);
    keyed(w, step->dtype);
    for (size_t i = 0; i < step->n_args; i++)
        keyed(w, step->args[i]);
    WRITE(w, "    %s v%zu", type->name, index);
    if (step->opcode == RILL_OP_LOAD && w->recipe->overwritten &&
        keyed(w, map->inputs[step->args[0]].buffer == w->recipe->overwritten)) {
        /* Through the pointer that it is stored by, which can then stay `restrict`. */
        WRITE(w, " = ((global const %s *)out)[i]%s;\n", type->name,
              step->dtype == RILL_BOOL ? " != 0" : "");
    } else if (step->opcode == RILL_OP_LOAD) {
        size_t input = keyed(w, step->args[0]);
        if (!buffers[input]) {
            w->buffer_types[w->outline->n_buffers] = type->name;
            w->outline->buffers[w->outline->n_buffers] = map->inputs[input].buffer;
            buffers[input] = ++w->outline->n_buffers;
        }
        WRITE(w, " = b%zu[at%zu]%s;\n", buffers[input] - 1, input,
              step->dtype == RILL_BOOL ? " != 0" : "");
    } else if (step->opcode == RILL_OP_INDEX) {
        size_t input = keyed(w, step->args[0]);
        WRITE(w, " = at%zu;\n", input);
    } else if (step->opcode == RILL_OP_CONSTANT) {
        walk_constant(w, step, type);
    } else if (step->opcode == RILL_OP_RESULT) {
        WRITE(w, " = result;\n");
    } else if (w->text) {
        fputs("; ", w->text);
        step_write(w->text, w->device, map, index);
        w->uses |= step_uses(w->device, map, step);
    }
}

static void walk_map(struct walk *w, const char *heading, const char *more, const rill_map *map)
{
    if (!keyed(w, map ? map->n_steps : 0) || !map)
        return;
    WRITE(w, "INLINE %s(Index row, Index column, Index i%s%s PARAMETERS)\n{\n", heading, more,
          w->recipe->overwritten ? ", global const Stored *out" : "");
    walk_coordinates(w, map);
    keyed(w, map->n_inputs);
    for (size_t i = 0; i < map->n_inputs; i++)
        walk_position(w, map, i);
    size_t buffers[RILL_MAP_MAX_INPUTS] = {0};
    for (size_t i = 0; i < map->n_steps; i++)
        walk_step(w, map, i, buffers);
    for (size_t i = 0; w->recipe->form == FORM_DOT && i < 2; i++)
        WRITE(w, "    factors[%zu] = v%d;\n", i, map->steps[map->n_steps - 1].args[i]);
    WRITE(w, "    return v%zu;\n}\n", map->n_steps - 1);
}

/* 64-bit division is slow on GPUs, so indices are ints where they fit with room to spare. */
static const double INT_REACH = INT32_MAX / 2;

static bool is_wide(const rill_map *map)
{
    double count = 1;
    for (size_t axis = 0; map && axis < map->rank; axis++)
        count *= (double)map->dims[axis];
    for (size_t i = 0; map && i < map->n_inputs; i++)
        if (source_reach(&map->inputs[i], map->rank, map->dims) > INT_REACH)
            return true;
    return count > INT_REACH;
}

bool source_is_wide(const rill_map *map, double reach)
{
    return reach > INT_REACH || is_wide(map);
}

double source_reach(const rill_operand *operand, size_t rank, const int64_t dims[])
{
    double reach = fabs((double)operand->offset);
    for (size_t axis = 0; axis < rank; axis++)
        reach += (double)(dims[axis] - 1) * fabs((double)operand->strides[axis]);
    return reach;
}

static bool is_of_doubles(const struct type *type)
{
    return type->family >= FLOATING && type->size == (type->family == COMPLEX ? 16 : 8);
}

static int64_t parameter_bits(const struct recipe *recipe)
{
    int64_t bits = 0;
    if (recipe->dtype == RILL_FLOAT64 || recipe->dtype == RILL_COMPLEX128)
        memcpy(&bits, &recipe->parameter, sizeof(double));
    else
        memcpy(&bits, &(float){(float)recipe->parameter}, sizeof(float));
    return bits;
}

static void walk_recipe(struct walk *w)
{
    struct outline *outline = w->outline;
    const struct recipe *r = w->recipe;
    outline->n_buffers = outline->n_words = outline->key_size = 0;
    keyed(w, 0); /* no other kind of program has a key that starts so */
    keyed(w, outline->group - 1);
    keyed(w, r->form);
    keyed(w, r->dtype);
    keyed(w, r->across);
    keyed(w, r->overwritten > 0);
    for (size_t i = 0; i < r->n_defines; i++) {
        keyed(w, (size_t)r->defines[i].value % 256);
        keyed(w, (size_t)r->defines[i].value / 256);
    }
    /* A CPU's compiler joins the loads of a row's block only if their indices cannot wrap. */
    bool folds_blocks = forms[r->form].parts[2] == reduce_cl && !r->across && r->width >= 32;
    bool in_blocks = outline->group == 1 && (forms[r->form].parts[0] == rows_cl || folds_blocks);
    outline->wide = keyed(w, in_blocks || source_is_wide(r->before, r->reach) ||
                                 is_wide(r->after) || is_wide(r->target));
    outline->in_turns = keyed(w, outline->in_turns || outline->wide);
    if (forms[r->form].has_parameter)
        add_word(w, parameter_bits(r));
    walk_map(w, "Value before", r->form == FORM_DOT ? ", Value factors[2]" : "", r->before);
    walk_map(w, "Index target", "", r->target);
    walk_map(w, "Stored after", ", Value result", r->after);
    size_t own =
        r->n_sizes ? OWN_BESIDE_SIZES + r->n_sizes / (outline->wide ? 1 : 2) + 1 : OWN_ARGUMENTS;
    outline->n_sizes = r->n_sizes;
    outline->spilled = (own + outline->n_buffers + outline->n_words) * sizeof(cl_long) >
                       w->device->most_argument_bytes;
}

void source_outline(struct outline *outline, const struct device *device,
                    const struct recipe *recipe, size_t group, bool is_long)
{
    struct walk w = {outline, device, recipe};
    outline->group = group;
    outline->in_turns = is_long;
    walk_recipe(&w);
}

/* ---- The program around them ---- */

static rill_dtype dtype_of(const rill_map *map, rill_dtype otherwise)
{
    return map ? map->steps[map->n_steps - 1].dtype : otherwise;
}

static bool multiplies(const struct recipe *recipe)
{
    return recipe->form == FORM_PROD || recipe->form == FORM_SCAN_PROD;
}

/* Products are kept in doubles, as on the CPU, because their errors add up in any order. */
static const struct type *total_of(const struct outline *outline, const struct device *device,
                                   const struct recipe *recipe)
{
    static const struct type entries[] = {{"uint2", 8}, {"ulong2", 16}};
    rill_dtype dtype = dtype_of(recipe->before, recipe->dtype);
    const struct type *value = type_of(device, dtype);
    if (forms[recipe->form].parts[0] == entries_cl)
        return &entries[outline->wide || value->size == 8];
    if (multiplies(recipe) && device->has_double && value->family >= FLOATING)
        return type_of(device, value->family == COMPLEX ? RILL_COMPLEX128 : RILL_FLOAT64);
    return recipe->form == FORM_MAX || recipe->form == FORM_MIN ? value : type_wrapping(value);
}

size_t source_total_size(const struct outline *outline, const struct device *device,
                         const struct recipe *recipe)
{
    const struct type *total = total_of(outline, device, recipe);
    bool is_pair = forms[recipe->form].parts[1] == tallies_cl && total->family >= FLOATING &&
                   recipe->form != FORM_MAX && recipe->form != FORM_MIN;
    return is_pair ? 2 * total->size : total->size;
}

static void write_parameters(FILE *text, const struct walk *w)
{
    const struct outline *outline = w->outline;
    size_t n_words = outline->spilled ? 0 : outline->n_words;
    fputs("#define PARAMETERS", text);
    for (size_t i = 0; i < outline->n_buffers; i++)
        fprintf(text, " , global const %s *b%zu", w->buffer_types[i], i);
    for (size_t i = 0; i < n_words; i++)
        fprintf(text, " , long w%zu", i);
    fputs(outline->spilled ? " , global const long *words" : "", text);
    fputs(outline->in_turns ? " , long first_group" : "", text);
    fputs(w->recipe->overwritten ? "\n#define IN_PLACE\n#define ARGUMENTS , out"
                                 : "\n#define ARGUMENTS",
          text);
    for (size_t i = 0; i < outline->n_buffers; i++)
        fprintf(text, " , b%zu", i);
    for (size_t i = 0; i < n_words; i++)
        fprintf(text, " , w%zu", i);
    fputs(outline->spilled ? " , words" : "", text);
    fputs(outline->in_turns ? " , first_group" : "", text);
    fprintf(text, "\n#define WORD(n) %s\n#define FIRST_GROUP %s\n",
            outline->spilled ? "words[n]" : "w##n", outline->in_turns ? "(Index)first_group" : "0");
}

static void write_types(FILE *text, const struct walk *w, const struct type *total)
{
    static const char *const families[] = {"OPAQUE", "UNSIGNED", "SIGNED",
                                           "NARROW", "FLOATING", "COMPLEX"};
    const struct recipe *r = w->recipe;
    const struct type *value = type_of(w->device, dtype_of(r->before, r->dtype));
    const struct type *stored = type_of(w->device, dtype_of(r->after, r->dtype));
    fprintf(text,
            "#define Index %s\n#define Value %s\n#define Total %s\n#define Stored %s\n"
            "#define Bits %s\n#define Key %s\n#define %s\n",
            w->outline->wide ? "long" : "int", value->name, total->name, stored->name,
            bits_of(value->size), bits_of(total->size / 2), families[value->family]);
    if (value->lowest)
        fprintf(text, "#define LOWEST %s\n#define HIGHEST %s\n", value->lowest, value->highest);
    if (is_of_doubles(total))
        fputs("#define DOUBLES\n", text);
    if (value == stored)
        fputs("#define STORES_VALUES\n", text);
}

/* Returns the helpers that they use. */
static unsigned write_defines(FILE *text, const struct walk *w)
{
    unsigned uses = 0;
    for (const struct define *d = w->recipe->defines; d < w->recipe->defines + w->recipe->n_defines;
         d++) {
        if (!d->is_dtype) {
            fprintf(text, "#define %s %d\n", d->name, (int)d->value);
            continue;
        }
        const struct type *type =
            type_of(w->device, d->value ? (rill_dtype)d->value : RILL_FLOAT32);
        fprintf(text, "#define %s_TYPE %s\n#define %s_WIDEN %s%s\n", d->name, type->name, d->name,
                d->value == RILL_FLOAT16 ? "widened_"
                : type->stem             ? "from_"
                                         : "",
                type->stem ? type->stem : "");
        uses |= type->stem ? USES_NARROW : 0;
    }
    return uses;
}

static void write_part(FILE *text, bool wanted, const unsigned char *part)
{
    if (wanted)
        fputs((const char *)part, text);
}

static void write_helpers(FILE *text, unsigned uses)
{
    write_part(text, uses & USES_WIDE, wide_cl);
    write_part(text, uses & USES_NARROW, narrow_cl);
    write_part(text, uses & USES_DIVISION, division_cl);
    write_part(text, uses & USES_RANDOM, random_cl);
    write_part(text, uses & USES_EXPONENTIALS, exponentials_cl);
    write_part(text, uses & USES_GELU, gelu_cl);
    for (int doubles = 0; doubles < 2; doubles++, uses /= 2) {
        if (!(uses & USES_COMPLEX))
            continue;
        fputs(doubles ? "#define Real double\n#define LITERAL(name) name\n"
                      : "#define Real float\n#define LITERAL(name) name##_F\n",
              text);
        write_part(text, true, complex_cl);
        write_part(text, uses & USES_COMPLEX_FUNCTIONS, complex_functions_cl);
        fputs("#undef Real\n#undef LITERAL\n", text);
    }
}

static void write_program(FILE *text, const struct walk *w, const char *maps)
{
    const struct recipe *r = w->recipe;
    const struct form_text *form = &forms[r->form];
    const struct type *total = total_of(w->outline, w->device, r);
    if (w->device->has_double)
        fputs("#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n", text);
    if (w->device->rounds_division)
        fputs("#define ROUNDS_DIVISION\n", text);
    fprintf(text, "#define %s\n#define GROUP %zu\n%s", form->define, w->outline->group,
            r->across ? "#define ACROSS\n" : "");
    write_parameters(text, w);
    write_types(text, w, total);
    unsigned uses = w->uses | form->uses | write_defines(text, w);
    write_part(text, true, common_cl);
    unsigned product = total->size == 16 ? 2 * USES_COMPLEX : USES_COMPLEX;
    write_helpers(text, uses | (multiplies(r) && total->family == COMPLEX ? product : 0));
    fputs(maps, text);
    if (!r->after)
        fputs("#define AS_IT_IS\n", text);
    for (size_t i = 0; i < COUNT_OF(form->parts); i++)
        write_part(text, form->parts[i], form->parts[i]);
}

static bool close_stream(FILE *stream)
{
    bool failed = ferror(stream);
    return !fclose(stream) && !failed;
}

char *source_write(struct outline *outline, const struct device *device,
                   const struct recipe *recipe)
{
    char *maps = NULL, *program = NULL;
    size_t sizes[2];
    struct walk w = {outline, device, recipe, open_memstream(&maps, &sizes[0])};
    if (!w.text)
        return NULL;
    walk_recipe(&w);
    FILE *text = close_stream(w.text) && maps ? open_memstream(&program, &sizes[1]) : NULL;
    if (text)
        write_program(text, &w, maps);
    free(maps);
    if (text && close_stream(text))
        return program;
    free(program);
    return NULL;
}
