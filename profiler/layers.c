/* The time of each layer's kernels, and how fast they computed and moved data. */
#include "profiler/layers.h"

struct layer {
    size_t kernels;
    double time, flops, bytes;
};

/* A kernel's time is from its start to its end, however many workers shared it. */
json_t *find_layers(const struct trace *t)
{
    struct layer *layers = NEW(struct layer, t->n_strings);
    FOR_EACH_SPAN (s, t) {
        const struct kernel *kernel = kernel_of(t, s);
        if (!kernel || !kernel->layer)
            continue;
        struct layer *layer = &layers[kernel->layer];
        layer->time += s->kind == LAUNCH ? 0 : s->end - s->start;
        if (s->kernel)
            *layer = (struct layer){layer->kernels + 1, layer->time, layer->flops + kernel->flops,
                                    layer->bytes + kernel->bytes};
    }
    json_t *list = must(json_array());
    for (uint32_t name = 0; name < t->n_strings; name++) {
        const struct layer *it = &layers[name];
        double time = it->time > 0 ? it->time : 1;
        if (it->kernels)
            json_array_append_new(
                list, json_pack("{ss sI sf sf sf sf sf}", "name", text_of(t, name), "kernels",
                                (json_int_t)it->kernels, "total_us", microseconds(it->time),
                                "flops", it->flops, "bytes", it->bytes, "gflop_per_s",
                                it->flops / time, "gb_per_s", it->bytes / time));
    }
    free(layers);
    rank_by(list, "total_us");
    return list;
}
