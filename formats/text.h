/* Text within files: other encodings of Unicode, and JSON. */
#ifndef FORMATS_TEXT_H
#define FORMATS_TEXT_H

#include "formats/format.h"

#include <iconv.h>
#include <jansson.h>

/* Starts zeroed, and serves one encoding. */
struct recoder {
    iconv_t converter;
    bool is_open;
    char *room;
    size_t capacity;
};

/* Point `*text` at its UTF-8, which lasts until the recoder's next use. */
rill_status recode(struct recoder *recoder, const char *encoding, rill_string *text);
void recoder_close(struct recoder *recoder);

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
