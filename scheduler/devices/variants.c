#include "scheduler/devices/variants.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/devices/device.h"

#include <string.h>
#include <strings.h>

enum { MOST_VARIANTS = 64, MOST_VALUES = 1024, LARGEST_VALUE = 1 << 20 };

ASSERT_NO_TAIL_PADDING(rill_task_variant, n_values);

static rill_status check_values(const rill_task_variant *variant)
{
    if (variant->n_values > MOST_VALUES)
        return rill_fail(RILL_ERR_LIMIT, "its variant has %zu values; the limit is %d",
                         variant->n_values, MOST_VALUES);
    if (variant->n_values && (!variant->values || variant->function))
        return rill_fail(RILL_ERR_INVALID, "its variant has %zu values, but %s", variant->n_values,
                         variant->values ? "only a source takes them" : "their list is NULL");
    for (size_t i = 0; i < variant->n_values; i++) {
        const rill_value *value = &variant->values[i];
        if (!value->size)
            return rill_fail(RILL_ERR_INVALID, "value %zu of its variant has no size", i);
        if (value->bytes && value->size > LARGEST_VALUE)
            return rill_fail(RILL_ERR_LIMIT,
                             "value %zu of its variant has %zu bytes; the limit is %d", i,
                             value->size, LARGEST_VALUE);
    }
    return RILL_OK;
}

static rill_status read_variant(rill_task_variant *ours, const rill_task_variant *theirs)
{
    rill_status status = sized_copy(ours, sizeof *ours, theirs, "rill_task_variant");
    if (!status &&
        (!ours->backend || !ours->function == !ours->source || !ours->source != !ours->kernel))
        return rill_fail(
            RILL_ERR_INVALID,
            "a variant needs a backend, and either a function, or a source and its kernel's name");
    return status ? status : check_values(ours);
}

/* Where the copies go. With no `start`, they are only measured. */
struct room {
    char *start;
    size_t used;
};

static void *keep(struct room *room, const void *bytes, size_t size)
{
    void *kept = room->start && bytes ? memcpy(room->start + room->used, bytes, size) : NULL;
    room->used += bytes ? ROUND_UP(size, _Alignof(max_align_t)) : 0;
    return kept;
}

/* Point the variant at copies of all that it points to, but the next one. */
static void keep_parts(rill_task_variant *variant, struct room *room)
{
    const char **texts[] = {&variant->backend, &variant->source, &variant->kernel,
                            &variant->options};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        *texts[i] = *texts[i] ? keep(room, *texts[i], strlen(*texts[i]) + 1) : NULL;
    const rill_value *given = variant->values;
    rill_value *values = keep(room, given, variant->n_values * sizeof *given);
    for (size_t i = 0; i < variant->n_values; i++) {
        const void *bytes = keep(room, given[i].bytes, given[i].size);
        if (values)
            values[i].bytes = bytes;
    }
    variant->values = values;
}

rill_status variants_copy(const rill_task_variant *list, size_t head, void **memory,
                          const rill_task_variant **copy)
{
    rill_task_variant one;
    size_t count = 0;
    struct room room = {0};
    for (const rill_task_variant *next = list; next; next = one.next) {
        if (++count > MOST_VARIANTS)
            return rill_fail(RILL_ERR_LIMIT, "it has more than %d variants", MOST_VARIANTS);
        rill_status status = read_variant(&one, next);
        if (status)
            return status;
        keep_parts(&one, &room);
    }
    head = ROUND_UP(head, sizeof(max_align_t));
    size_t parts_at = ROUND_UP(head + count * sizeof one, sizeof(max_align_t));
    if (!(*memory = alloc_zeroed(1, parts_at + room.used, "a task")))
        return RILL_ERR_MEMORY;
    rill_task_variant *copies = (rill_task_variant *)((char *)*memory + head);
    room = (struct room){(char *)*memory + parts_at};
    for (size_t i = 0; i < count; i++) {
        read_variant(&copies[i], list);
        keep_parts(&copies[i], &room);
        list = copies[i].next;
        copies[i].next = list ? &copies[i + 1] : NULL;
    }
    *copy = count ? copies : NULL;
    return RILL_OK;
}

const rill_task_variant *variant_for(const rill_task_variant *list, const rill_device *device)
{
    size_t length = strcspn(device->name, ":");
    while (list && (strncasecmp(list->backend, device->name, length) != 0 || list->backend[length]))
        list = list->next;
    return list;
}

const char *variant_shortfall(const rill_task_variant *variant, const rill_device *device,
                              bool has_halos)
{
    if (has_halos && !device->backend.copy_box)
        return "a halo, since it has no copy_box";
    return variant->n_values && !device->info.takes_values ? "a variant's values" : NULL;
}

rill_status variant_check(const rill_task_variant *variant, const rill_device *device,
                          bool has_halos)
{
    const char *shortfall = variant_shortfall(variant, device, has_halos);
    return shortfall ? rill_fail(RILL_ERR_UNSUPPORTED, "the backend of %s cannot take %s",
                                 device->name, shortfall)
                     : RILL_OK;
}

rill_status variant_queue(const rill_device *device, rill_device_task task, void *const buffers[])
{
    task.variant = variant_for(task.variant, device);
    rill_status status = variant_check(task.variant, device, false); /* an op's has not been */
    if (status)
        return status;
    if (device->backend.run_task)
        return device->backend.run_task(device->state, &task, buffers);
    return task.variant->function ? task.variant->function(device->state, buffers, task.arg)
                                  : rill_fail(RILL_ERR_UNSUPPORTED,
                                              "%s cannot build a kernel from source", device->name);
}
