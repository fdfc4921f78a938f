/* Writing and reading the JSON object that holds a report's figures. */
#ifndef PROFILER_SUMMARY_H
#define PROFILER_SUMMARY_H

#include "profiler/arrays.h"

#include <jansson.h>

static inline double microseconds(double nanoseconds)
{
    return __builtin_round(nanoseconds) / 1000;
}

static inline double number_at(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

static inline const char *string_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

/* Each item of the list `key`, and its index `i`. */
#define FOR_EACH_IN(item, object, key) \
    for (size_t i = 0; ((item) = json_array_get(json_object_get(object, key), i)); i++)

/* Sorts an array of objects by a number of theirs, largest first. */
void rank_by(json_t *array, const char *key);

#endif
