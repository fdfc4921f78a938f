/* Launching the products in tiles.cl. A whole batch is one launch, and needs no scratch memory. */
#include "kernels/opencl/product.h"

#include <stdio.h>

#include "kernels/opencl/tiles.inc"

enum { MOST_AXES = 4 }; /* of a batch, in one launch */

/* As in tiles.cl. */
enum { PRODUCT_AT = 3, FIRST_GROUP_AT = 4 }; /* among the arguments */

struct matrix {
    cl_long start, row_step, column_step, batch_steps[MOST_AXES];
};

struct product {
    cl_long m, n, k, count, rank, dims[MOST_AXES], out_start, lanes, lanes_adjacent, redoes;
    struct matrix a, b;
};

struct plan {
    const char *entry;
    char options[200];
    size_t group_size;
    int64_t groups;
};

/* A tile would be mostly empty. A CPU skips the empty part, so it gains from tiles sooner. */
static bool wants_dots(const struct device *device, const struct product *p)
{
    return device->is_cpu ? p->m * p->n <= 128 || (p->n == 1 && p->a.column_step == 1)
                          : p->m * p->n <= 256 || p->m < 4 || p->n < 4;
}

static struct plan plan_dots(const struct device *device, struct product *p, size_t largest_group)
{
    enum { LEAST_SHARE = 16, ENOUGH_ITEMS = 1 << 16, SIDE_BY_SIDE = 32 };
    struct plan plan = {"dots", "-DDOTS", largest_group};
    int64_t outputs = p->count * p->m * p->n, group = (int64_t)plan.group_size;
    /* For coalesced reads, neighbours go along the larger operand's contiguous axis. */
    p->lanes_adjacent = p->m >= p->n ? p->a.column_step == 1 : p->b.row_step == 1;
    int64_t most = p->lanes_adjacent || outputs < SIDE_BY_SIDE ? group : group / SIDE_BY_SIDE;
    for (p->lanes = 1; 2 * p->lanes <= most && 2 * p->lanes * LEAST_SHARE <= p->k; p->lanes *= 2) {
        bool coalescing = !device->is_cpu && p->lanes_adjacent && p->lanes < SIDE_BY_SIDE;
        if (!coalescing && outputs * p->lanes >= (device->is_cpu ? group : ENOUGH_ITEMS))
            break;
    }
    plan.groups = pieces(outputs, group / p->lanes);
    return plan;
}

/* A GPU gets many items with few registers each; a CPU, few items with whole SIMD registers. */
static struct plan plan_tiles(const struct device *device, const struct precision *precision,
                              const struct product *p, size_t largest_group)
{
    bool cpu = device->is_cpu;
    size_t width = cpu ? 64 / precision->real_size : 4, rows = (cpu ? 8 : 4) / precision->parts;
    size_t across = cpu ? 4 : 16, down = cpu ? 8 : 16, depth = cpu ? 128 : 16;
    while (across * down > largest_group)
        *(across > down ? &across : &down) /= 2;
    size_t columns = width / precision->parts, size = element_size(precision);
    while (depth > 1 && (down * rows * (depth + 1) + depth * (across + 1) * columns) * size >
                            device->local_memory / 2)
        depth /= 2;
    struct plan plan = {"tiled", "", across * down,
                        p->count * pieces(p->m, (int64_t)(down * rows)) *
                            pieces(p->n, (int64_t)(across * columns))};
    snprintf(plan.options, sizeof plan.options,
             "-DWIDTH=%zu -DROWS=%zu -DACROSS=%zu -DDOWN=%zu -DDEPTH=%zu -DLOADERS=%zu", width,
             rows, across, down, depth, cpu ? 1 : across);
    return plan;
}

static struct matrix matrix_of(const rill_product *p, const rill_matrix *from, size_t rank)
{
    struct matrix matrix = {.row_step = from->transposed ? 1 : from->lead,
                            .column_step = from->transposed ? from->lead : 1};
    for (size_t i = 0; i < rank; i++)
        matrix.batch_steps[i] = from->batch.strides[p->rank - 1 - i];
    return matrix;
}

static rill_status find_or_build(struct device *device, const char *label,
                                 const struct precision *precision, const struct plan *plan,
                                 cl_kernel *kernel)
{
    char options[2 * sizeof plan->options]; /* these are the program's key too */
    bool has_doubles = precision->real_size == sizeof(double), is_complex = precision->parts == 2;
    const char *real = has_doubles ? "double" : "float";
    size_t size = (size_t)snprintf(
        options, sizeof options, "-DReal=%s -DTotal=%s%s%s -DPARTS=%zu -DGROUP=%zu %s", real, real,
        is_complex ? "2 -DCOMPLEX" : "", has_doubles ? " -DDOUBLES" : "", precision->parts,
        plan->group_size, plan->options);
    struct program *program = program_find(device, options, size);
    if (program)
        return program_entry(device, program, plan->entry, kernel);
    char source[sizeof wide_cl + sizeof tiles_cl];
    snprintf(source, sizeof source, "%s%s", (const char *)wide_cl, (const char *)tiles_cl);
    struct program_text text = {label, source, options, RILL_ERR_DEVICE};
    rill_status status = program_build(device, options, size, &text, &program);
    return status ? status : program_entry(device, program, plan->entry, kernel);
}

/* With the largest groups that the built kernel allows. */
static rill_status choose_kernel(struct device *device, const char *label,
                                 const struct precision *precision, struct product *p,
                                 struct plan *plan, cl_kernel *kernel)
{
    for (size_t group = device->group_size;; group = plan->group_size / 2) {
        *plan = wants_dots(device, p) ? plan_dots(device, p, group)
                                      : plan_tiles(device, precision, p, group);
        rill_status status = find_or_build(device, label, precision, plan, kernel);
        if (status || kernel_allows(device, *kernel, plan->group_size))
            return status;
    }
}

rill_status tiles_multiply(struct device *device, const rill_kernel *kernel,
                           const struct precision *precision, void *const buffers[], void *result,
                           bool redoes)
{
    const rill_product *p = kernel->product;
    size_t rank = p->rank < MOST_AXES ? p->rank : MOST_AXES, outer_rank = p->rank - rank;
    struct product product = {p->m,
                              p->n,
                              p->k,
                              1,
                              (cl_long)rank,
                              .redoes = redoes,
                              .a = matrix_of(p, &p->a, rank),
                              .b = matrix_of(p, &p->b, rank)};
    for (size_t i = 0; i < rank; i++)
        product.count *= product.dims[i] = p->dims[p->rank - 1 - i];
    struct plan plan;
    cl_kernel built;
    rill_status status = choose_kernel(device, kernel->name, precision, &product, &plan, &built);
    if (status)
        return status;

    void *const operands[] = {result, buffers[p->a.batch.buffer], buffers[p->b.batch.buffer]};
    cl_int code = CL_SUCCESS;
    for (cl_uint i = 0; !code && i < COUNT_OF(operands); i++)
        code = clSetKernelArg(built, i, sizeof(cl_mem), &(cl_mem){buffer_use(device, operands[i])});
    for (int64_t i = 0; !code && i < batch_count(p, outer_rank); i++) {
        product.a.start = batch_start(p, outer_rank, &p->a, i);
        product.b.start = batch_start(p, outer_rank, &p->b, i);
        product.out_start = i * product.count * p->m * p->n;
        code = clSetKernelArg(built, PRODUCT_AT, sizeof product, &product);
        if (!code)
            code = enqueue_in_turns(device, built, plan.groups, plan.group_size, FIRST_GROUP_AT);
    }
    return checked(device->host, code, "multiplying matrices");
}
