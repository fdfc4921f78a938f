#include "graph/operation.h"

#include "base/alloc.h"
#include "base/spin.h"

void *detail_new(size_t size)
{
    struct detail *detail = alloc_zeroed(1, size, "an op");
    if (detail)
        *detail = (struct detail){1, size};
    return detail;
}

struct detail *detail_retain(struct detail *detail)
{
    if (detail)
        atomic_fetch_add(&detail->refs, 1);
    return detail;
}

void detail_release(struct detail *detail)
{
    if (!detail || !drop_reference(&detail->refs))
        return;
    if (detail->clean_up)
        detail->clean_up(detail);
    free(detail);
}
