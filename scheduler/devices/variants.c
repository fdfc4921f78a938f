#include "scheduler/devices/variants.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/devices/device.h"

#include <string.h>
#include <strings.h>

enum { MOST_VARIANTS = 64 };

ASSERT_NO_TAIL_PADDING(rill_task_variant, next);

static rill_status read_variant(rill_task_variant *ours, const rill_task_variant *theirs)
{
    rill_status status = sized_copy(ours, sizeof *ours, theirs, "rill_task_variant");
    if (!status &&
        (!ours->backend || !ours->function == !ours->source || !ours->source != !ours->kernel))
        return rill_fail(
            RILL_ERR_INVALID,
            "a variant needs a backend, and either a function, or a source and its kernel's name");
    return status;
}

/* Without `*room`, only measures. */
static size_t keep_texts(rill_task_variant *variant, char **room)
{
    const char **texts[] = {&variant->backend, &variant->source, &variant->kernel,
                            &variant->options};
    size_t total = 0;
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        size_t size = *texts[i] ? strlen(*texts[i]) + 1 : 0;
        if (*room && size)
            *texts[i] = memcpy(*room + total, *texts[i], size);
        total += size;
    }
    *room = *room ? *room + total : NULL;
    return total;
}

rill_status variants_copy(const rill_task_variant *list, size_t head, void **memory,
                          const rill_task_variant **copy)
{
    rill_task_variant one;
    size_t count = 0, bytes = 0;
    for (const rill_task_variant *next = list; next; next = one.next) {
        if (++count > MOST_VARIANTS)
            return rill_fail(RILL_ERR_LIMIT, "it has more than %d variants", MOST_VARIANTS);
        rill_status status = read_variant(&one, next);
        if (status)
            return status;
        bytes += keep_texts(&one, &(char *){NULL});
    }
    head = ROUND_UP(head, sizeof(max_align_t));
    if (!(*memory = alloc_zeroed(1, head + count * sizeof one + bytes, "a task")))
        return RILL_ERR_MEMORY;
    rill_task_variant *copies = (rill_task_variant *)((char *)*memory + head);
    char *room = (char *)(copies + count);
    for (size_t i = 0; i < count; i++) {
        read_variant(&copies[i], list);
        keep_texts(&copies[i], &room);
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

rill_status variant_queue(const rill_device *device, rill_device_task task, void *const buffers[])
{
    task.variant = variant_for(task.variant, device);
    if (device->backend.run_task)
        return device->backend.run_task(device->state, &task, buffers);
    return task.variant->function ? task.variant->function(device->state, buffers, task.arg)
                                  : rill_fail(RILL_ERR_UNSUPPORTED,
                                              "%s cannot build a kernel from source", device->name);
}
