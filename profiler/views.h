/* The forms of a report. A write that fails shows in ferror(). */
#ifndef PROFILER_VIEWS_H
#define PROFILER_VIEWS_H

#include "profiler/analysis.h"

#include <stdio.h>

void write_text(FILE *out, const struct analysis *analysis);
void write_layers(FILE *out, const struct analysis *analysis);
void write_comparison(FILE *out, const char *other_path, const json_t *other,
                      const struct analysis *analysis);
void write_dot(FILE *out, const struct analysis *analysis);
void write_html(FILE *out, const struct analysis *analysis);

#endif
