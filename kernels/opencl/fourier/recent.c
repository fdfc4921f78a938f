#include "kernels/opencl/fourier/recent.h"

#include "kernels/opencl/fourier/tables.h"

#include <stdlib.h>

enum { MOST_TRANSFORMS = 64, MEMORY_SHARE = 16 };

/* Take it out of its list, and free it. Work that is queued keeps its buffers. */
static void drop(struct device *device, struct transform **link)
{
    struct transform *t = *link;
    void *const buffers[] = {t->tables, t->schedule, t->filter};
    for (size_t i = 0; i < COUNT_OF(buffers); i++)
        if (buffers[i])
            buffer_release(device, buffers[i]);
    *link = t->next;
    free(t);
}

void transforms_free(struct device *device)
{
    while (device->transforms)
        drop(device, &device->transforms);
}

void transforms_trim(struct device *device)
{
    size_t room = device->memory / MEMORY_SHARE, n = 0;
    for (struct transform **link = &device->transforms, *t; (t = *link);) {
        if (t->bytes > room || n++ >= MOST_TRANSFORMS) {
            drop(device, link);
        } else {
            room -= t->bytes;
            link = &t->next;
        }
    }
}

/* ---- Making one ---- */

static rill_status out_of_memory(const struct device *device)
{
    return checked(device->host, CL_OUT_OF_HOST_MEMORY, "making a transform's tables");
}

static rill_status upload(struct device *device, struct transform *t, const struct table *table,
                          void **buffer)
{
    size_t bytes = (size_t)table->count * table->each;
    t->bytes += bytes;
    rill_status status = oclgrind_allocate(device, bytes, buffer);
    return status ? status : oclgrind_upload(device, *buffer, table->values, bytes);
}

static rill_status upload_tables(struct device *device, struct transform *t)
{
    struct table tables[3] = {{NULL}};
    void **const buffers[] = {&t->tables, &t->schedule, &t->filter};
    bool are_made = tables_make(&t->plan, t->passes, &tables[0], &tables[1]) &&
                    (!plan_convolves(&t->plan) || tables_make_filter(&t->plan, &tables[2]));
    rill_status status = are_made ? RILL_OK : out_of_memory(device);
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        if (!status && tables[i].values)
            status = upload(device, t, &tables[i], buffers[i]);
        free(tables[i].values);
    }
    return status;
}

static rill_status transform_new(struct device *device, const struct plan *plan,
                                 struct transform **result)
{
    struct transform *t = *result = calloc(1, sizeof *t + plan->n_passes * sizeof *t->passes);
    if (!t)
        return out_of_memory(device);
    t->plan = *plan;
    rill_status status = upload_tables(device, t);
    if (status)
        drop(device, result);
    return status;
}

/* The rest of a plan follows from these. */
static bool is_same(const struct plan *a, const struct plan *b)
{
    return a->n == b->n && a->terms == b->terms && a->term_bytes == b->term_bytes;
}

rill_status transform_find(struct device *device, const struct plan *plan,
                           struct transform **result)
{
    struct transform **link = &device->transforms;
    while (*link && !is_same(&(*link)->plan, plan))
        link = &(*link)->next;
    rill_status status = RILL_OK;
    if ((*result = *link))
        *link = (*result)->next;
    else
        status = transform_new(device, plan, result);
    if (*result) {
        (*result)->next = device->transforms;
        device->transforms = *result;
    }
    return status;
}
