#include "kernels/opencl/heavy/shapes.h"

#include "kernels/opencl/heavy/tilings.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#define HEADING "rill-tilings 1\n"
#define N_FIELDS(type) (sizeof(type) / sizeof(int64_t))

enum { MOST_SHAPES = 4096 }; /* past this, a new one has its tiling predicted in each run */

struct shapes {
    size_t count, capacity;
    struct known *all;
};

/* Where it is, or would be. */
static size_t place_of(const struct shapes *shapes, const struct shape *shape)
{
    size_t low = 0, high = shapes->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (memcmp(&shapes->all[middle].shape, shape, sizeof *shape) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* NULL if there is no room for it. */
static struct known *find_or_add(struct shapes *shapes, const struct shape *shape)
{
    size_t at = place_of(shapes, shape);
    if (at < shapes->count && !memcmp(&shapes->all[at].shape, shape, sizeof *shape))
        return &shapes->all[at];
    if (shapes->count == shapes->capacity) {
        size_t capacity = shapes->capacity ? 2 * shapes->capacity : 16;
        struct known *more =
            capacity <= MOST_SHAPES ? reallocarray(shapes->all, capacity, sizeof *more) : NULL;
        if (!more)
            return NULL;
        *shapes = (struct shapes){shapes->count, capacity, more};
    }
    memmove(shapes->all + at + 1, shapes->all + at, (shapes->count++ - at) * sizeof *shapes->all);
    shapes->all[at] = (struct known){*shape};
    return &shapes->all[at];
}

struct known *shapes_all(const struct device *device, size_t *count)
{
    *count = device->shapes->count;
    return device->shapes->all;
}

void shapes_free(struct shapes *shapes)
{
    for (size_t i = 0; shapes && i < shapes->count; i++)
        free(shapes->all[i].problem);
    free(shapes ? shapes->all : NULL);
    free(shapes);
}

/* ---- Choosing ---- */

static void meet(const struct device *device, struct known *known, const struct problem *problem)
{
    struct tiling list[MOST_TILINGS];
    size_t count = tilings_list(device, &known->shape, (int64_t)group_size_of(device), list), i = 0;
    while (known->is_tuned && i < count && memcmp(&list[i], &known->tiling, sizeof *list) != 0)
        i++;
    known->is_tuned &= i < count;
    known->tiling = list[known->is_tuned ? i : 0];
    if (problem && (known->problem = malloc(sizeof *problem)))
        *known->problem = *problem;
}

/* After a kernel that does not allow its groups, or a CLBlast that is not trusted. The last resort
 * has groups of one, which every kernel allows. */
static struct tiling next_best(const struct device *device, const struct shape *shape,
                               const struct tiling *refused)
{
    struct tiling list[MOST_TILINGS];
    tilings_list(device, shape,
                 refused->method == BLAS ? (int64_t)group_size_of(device) : group_of(refused) / 2,
                 list);
    return list[list->method == BLAS];
}

rill_status shapes_solve(struct job job, const struct problem *problem,
                         void *const inputs[MOST_INPUTS], solve_fn *solve)
{
    struct known passing = {problem->shape},
                 *known = find_or_add(job.device->shapes, &problem->shape);
    known = known ? known : &passing;
    if (!known->runs++)
        meet(job.device, known, known == &passing ? NULL : problem);
    /* Whether a kernel is refused may depend on what is fused into it, so that is not remembered.
     */
    for (struct tiling tiling = known->tiling;;
         tiling = next_best(job.device, &known->shape, &tiling)) {
        bool is_allowed = true;
        rill_status status = solve(job, problem, &tiling, inputs, &is_allowed);
        if (status || is_allowed)
            return status;
    }
}

/* ---- Storing ---- */

static bool read_fields(char **text, void *to, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char *start = *text;
        int64_t value = strtoll(start, text, 10);
        if (*text == start)
            return false;
        memcpy((int64_t *)to + i, &value, sizeof value);
    }
    return true;
}

static void write_fields(FILE *text, const void *from, size_t count, const char *end)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value;
        memcpy(&value, (const int64_t *)from + i, sizeof value);
        fprintf(text, "%" PRId64 "%s", value, i + 1 < count ? " " : end);
    }
}

/* Those that have run keep the tilings that they have. */
static void merge_stored(const struct device *device, struct shapes *shapes)
{
    char *text = cache_load(device, "tilings", "", &(size_t){0}), *rest;
    bool is_known = text && !strncmp(text, HEADING, strlen(HEADING));
    for (char *line = is_known ? strtok_r(text + strlen(HEADING), "\n", &rest) : NULL; line;
         line = strtok_r(NULL, "\n", &rest)) {
        struct known read = {.is_tuned = true}, *known;
        if (read_fields(&line, &read.shape, N_FIELDS(struct shape)) &&
            read_fields(&line, &read.tiling, N_FIELDS(struct tiling)) &&
            (known = find_or_add(shapes, &read.shape)) && !known->runs)
            *known = read;
    }
    free(text);
}

struct shapes *shapes_load(const struct device *device)
{
    struct shapes *shapes = calloc(1, sizeof *shapes);
    if (shapes)
        merge_stored(device, shapes);
    return shapes;
}

/* Another process may have tuned other shapes since this one started. */
rill_status shapes_store(const struct device *device)
{
    int lock = cache_lock(device);
    struct shapes *all = shapes_load(device);
    const struct shapes *own = device->shapes;
    for (const struct known *k = own->all; all && k < own->all + own->count; k++) {
        struct known *stored = k->is_tuned && k->runs ? find_or_add(all, &k->shape) : NULL;
        if (stored)
            stored->tiling = k->tiling;
    }
    char *bytes = NULL;
    size_t size = 0;
    FILE *text = all ? open_memstream(&bytes, &size) : NULL;
    if (text)
        fputs(HEADING, text);
    for (size_t i = 0; text && i < all->count; i++) {
        write_fields(text, &all->all[i].shape, N_FIELDS(struct shape), "  ");
        write_fields(text, &all->all[i].tiling, N_FIELDS(struct tiling), "\n");
    }
    rill_status status = text && !fclose(text) && bytes
                             ? cache_store(device, "tilings", "", bytes, size)
                             : checked(device->host, CL_OUT_OF_HOST_MEMORY, "storing the tilings");
    cache_unlock(lock);
    free(bytes);
    shapes_free(all);
    return status;
}
