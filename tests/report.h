/* Recording a run, and reading what `rill report --json` makes of it. */
#ifndef TESTS_REPORT_H
#define TESTS_REPORT_H

#include "tests/shell.h"

#include <jansson.h>

extern json_t *report;

/* Into the scratch file run.json. */
#define RECORD(...) start(RILL_OPTIONS(.trace = scratch("run.json"), __VA_ARGS__))

/* Stops the runtime, if there is one. */
void make_report(void);
void report_on(const char *files);

double figure(const json_t *object, const char *key);
const char *words(const json_t *object, const char *key);

/* The entry in one of the report's lists whose `key` is `value`; NULL if there is none. */
const json_t *entry_in(const char *list, const char *key, const char *value);

/* Its names, with a space after each. */
const char *critical_path(void);

/* A task that sleeps, after or beside others that use `data`, which may be NULL. */
void submit_nap(rill_group *to, const char *name, double milliseconds, rill_data *data,
                uint32_t mode);

#endif
