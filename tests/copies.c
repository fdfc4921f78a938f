#include "tests/copies.h"

static bool has(const json_t *object, const char *key, const char *value)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text && !strcmp(text, value);
}

struct traffic recorded_traffic(const char *cause)
{
    stop();
    json_t *trace = json_load_file(scratch("run.json"), 0, NULL), *event;
    json_t *events = json_is_array(trace) ? trace : json_object_get(trace, "traceEvents");
    EXPECT(json_array_size(events) > 0);
    struct traffic traffic = {0};
    size_t i;
    json_array_foreach (events, i, event) {
        const json_t *args = json_object_get(event, "args");
        if (!has(event, "cat", "copy") || (cause && !has(args, "cause", cause)))
            continue;
        bool is_up = has(event, "name", "upload");
        *(is_up ? &traffic.up : &traffic.down) +=
            (size_t)json_integer_value(json_object_get(args, "bytes"));
        ++*(is_up ? &traffic.uploads : &traffic.downloads);
    }
    json_decref(trace);
    return traffic;
}
