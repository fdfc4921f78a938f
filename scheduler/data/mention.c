#include "scheduler/data/mention.h"

#include "scheduler/trace/events.h"

char *put_mention(char *out, struct tracer *tracer, rill_data *data)
{
    uint64_t id = LOAD_RELAXED(&data->trace.id);
    if (trace_is_current(tracer, id))
        return PUT(put_number(out, id), ",");
    uint64_t fresh = trace_new_id(tracer);
    if (!atomic_compare_exchange_strong(&data->trace.id, &id, fresh))
        return PUT(put_number(out, id), ",");
    const rill_data *named = data;
    while (!named->name && named->owner.whole)
        named = named->owner.whole;
    out = put_number(PUT(put_number(PUT(out, "["), fresh), ","), data->bytes);
    return PUT(named->name ? put_string(PUT(out, ","), named->name) : out, "],");
}
