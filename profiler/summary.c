#include "profiler/summary.h"

struct ranked {
    double number;
    size_t index;
    json_t *object;
};

static int largest_first(const void *first, const void *second)
{
    const struct ranked *a = first, *b = second;
    return a->number != b->number ? ORDER(b->number, a->number) : ORDER(a->index, b->index);
}

void rank_by(json_t *array, const char *key)
{
    size_t n = json_array_size(array);
    struct ranked *items = NEW(struct ranked, n);
    for (size_t i = 0; i < n; i++) {
        json_t *object = json_incref(json_array_get(array, i));
        items[i] = (struct ranked){number_at(object, key), i, object};
    }
    SORT(items, n, largest_first);
    for (size_t i = 0; i < n; i++)
        json_array_set_new(array, i, items[i].object);
    free(items);
}
