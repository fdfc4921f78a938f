/* A model's JSON files. */
#ifndef EXAMPLES_JSON_FILE_H
#define EXAMPLES_JSON_FILE_H

#include <err.h>
#include <jansson.h>
#include <string.h>

/* It may have a byte-order mark. On a bad file, prints a message that names it and exits. */
static inline json_t *json_file_read(const char *path, size_t flags)
{
    char mark[4] = "";
    json_error_t error;
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    if (!fgets(mark, sizeof mark, file) || strcmp(mark, "\xef\xbb\xbf") != 0)
        rewind(file);
    json_t *json = json_loadf(file, flags, &error);
    if (!json)
        errx(1, "%s is not valid JSON in UTF-8, at line %d, column %d", path, error.line,
             error.column);
    fclose(file);
    return json;
}

#endif
