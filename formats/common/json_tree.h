/* JSON within files, as Jansson's trees. */
#ifndef FORMATS_COMMON_JSON_TREE_H
#define FORMATS_COMMON_JSON_TREE_H

#include "formats/common/format.h"

#include <jansson.h>

struct json_bounds {
    size_t containers; /* objects and lists */
    size_t list_length;
};

/* Parse an object, if it is within these and the file's limit on nesting. NULL on failure. */
json_t *parse_object(const rill_file *file, rill_string text, size_t flags,
                     struct json_bounds most);

/* A list of sizes. */
rill_status parse_shape(const rill_file *file, struct member *member, const json_t *list);

/* These give NULL on failure, and the message. */
json_t *make_shape(rill_shape shape);
json_t *make_string(rill_string text, const char *what);

/* Add to an object, or with no `key` to an array. Takes `value` over, and accepts NULL for both. */
rill_status add_json(json_t *container, const char *key, json_t *value);

/* Compact text; undo with free(). NULL on failure. */
char *dump_json(const json_t *json);

#endif
