#include "bench/gallery/gallery.h"

#include <stdio.h>

enum { COUNT = 1 << 21, BYTES = COUNT * sizeof(float), FEW = 1 << 14 };

static float values[COUNT] __attribute__((aligned(4096)));

static void fill_values(void)
{
    for (size_t i = 0; i < COUNT; i++)
        values[i] = (float)(i % 1009);
}

static rill_tensor *load(rill_scope *scope)
{
    return rill_from(scope, RILL_FLOAT32, RILL_SHAPE(COUNT), values, BYTES);
}

static rill_scope *device_scope(void)
{
    rill_scope *scope = rill_scope_new(rt);
    check(rill_scope_set_device(scope, rill_scope_device(s)));
    return scope;
}

static void from_op_read(bool is_mended)
{
    rill_scope *step = device_scope();
    fill_values();
    check(rill_read(rill_negative(step, load(step)), values, BYTES));
    begin();
    rill_tensor *x = NULL;
    for (size_t i = 0, n = steps(150); i < n; i++) {
        rill_tensor *next = rill_retain(rill_negative(step, is_mended && x ? x : load(step)));
        check(is_mended && i + 1 < n ? rill_start(next) : rill_read(next, values, BYTES));
        rill_scope_clear(step);
        rill_release(x);
        x = next;
    }
    rill_release(x);
    rill_scope_free(step);
}

/* Each step looks at a part of a large table. */
static void table_each_step(bool is_mended)
{
    rill_scope *step = device_scope();
    fill_values();
    rill_tensor *kept = load(s);
    for (size_t i = 0; i <= steps(200); i++) {
        if (i == 1)
            begin();
        rill_tensor *table = is_mended ? kept : load(step);
        rill_tensor *part = rill_slice(step, table, 0, 0, COUNT / 4, 1);
        check(rill_item(rill_max(step, part, RILL_ALL_AXES, false), &(double){0}));
        rill_scope_clear(step);
    }
    rill_scope_free(step);
}

/* Nothing is read until the end. */
static void increment_each_step(bool is_mended)
{
    rill_scope *step = device_scope();
    fill_values();
    rill_tensor *kept = load(s), *sum = rill_retain(kept);
    check(rill_eval(rill_add(step, sum, kept)));
    begin();
    for (size_t i = 0; i < steps(100); i++) {
        rill_tensor *next = rill_retain(rill_add(step, sum, is_mended ? kept : load(step)));
        check(rill_eval(next));
        rill_scope_clear(step);
        rill_release(sum);
        sum = next;
    }
    check(rill_read(sum, values, BYTES));
    rill_release(sum);
    rill_scope_free(step);
}

static const char source[] =
    "kernel void churn(global const float *table, global float *x) {"
    "    size_t i = get_global_id(0);"
    "    float sum = x[i];"
    "    for (int k = 0; k < TERMS; k++) sum = sum * 0.5f + table[(i + k) % 1024];"
    "    x[i] = sum;"
    "}";

static void churn(const char *options, rill_data *table, rill_data *x)
{
    rill_access access[] = {{table, RILL_READ}, {x, RILL_READ_WRITE}};
    check(rill_submit(group,
                      RILL_TASK(.name = "churn", .access = access, .n_access = 2,
                                .device = rill_scope_device(s),
                                .variant = RILL_TASK_VARIANT(.backend = "opencl", .source = source,
                                                             .kernel = "churn", .options = options,
                                                             .items = {FEW}))));
}

#define SOME_TERMS "-DTERMS=64"

static void wrapped_table(bool is_mended)
{
    fill_values();
    rill_data *table = is_mended ? rill_data_adopt(rt, values, BYTES, NULL, NULL)
                                 : rill_data_wrap(rt, values, BYTES);
    rill_data *x = datum("state", FEW * sizeof(float));
    check(rill_data_set_name(table, "table"));
    churn(SOME_TERMS, table, x);
    begin();
    for (size_t i = 0; i < steps(150); i++) {
        churn(SOME_TERMS, table, x);
        check(rill_wait(group));
    }
    rill_data_release(table);
}

static void step_on_the_host(bool is_mended)
{
    rill_data *table = datum("table", 4096), *x = datum("state", BYTES);
    churn(SOME_TERMS, table, x);
    churn("-DTERMS=1", table, x);
    begin();
    for (size_t i = 0; i < steps(100); i++) {
        churn(SOME_TERMS, table, x);
        if (is_mended)
            churn("-DTERMS=1", table, x);
        else
            submit("clamp", 10 * US, x, RILL_READ_WRITE);
    }
}

/* Three blocks, of which the device has room for two. */
static void blocks_in_turn(bool is_mended)
{
    rill_data *blocks[] = {datum("block", BYTES), datum("block", BYTES), datum("block", BYTES)};
    rill_data *x = datum("state", FEW * sizeof(float));
    for (size_t i = 0; i < 3; i++)
        churn("-DTERMS=16", blocks[i], x);
    begin();
    for (size_t i = 0, n = 3 * steps(100); i < n; i++)
        churn("-DTERMS=16", blocks[is_mended ? 2 - 3 * i / n : i % 3], x);
}

/* A constant in the options makes each step's program a new one, in this run and in every other. */
static void program_each_step(bool is_mended)
{
    rill_data *table = datum("table", 4096), *x = datum("state", FEW * sizeof(float));
    churn("-DTERMS=4096", table, x);
    begin();
    for (size_t i = 0; i < 4; i++) {
        char options[96];
        snprintf(options, sizeof options, "-DTERMS=4096 -DSEED=%lld",
                 (long long)rill_trace_clock());
        churn(is_mended ? "-DTERMS=4096" : options, table, x);
    }
}

static void resident_state(bool unused)
{
    rill_data *table = datum("table", 4096), *x = datum("state", FEW * sizeof(float));
    (void)unused;
    churn(SOME_TERMS, table, x);
    begin();
    for (size_t i = 0; i < steps(200); i++)
        churn(SOME_TERMS, table, x);
}

const struct exhibit device_exhibits[] = {
    {"from-op-read", from_op_read, "data bouncing", "\"negative\"", "rill_read", true},
    {"table-each-step", table_each_step, "repeated upload", "unchanged", "tensor once", true},
    {"increment-each-step", increment_each_step, "repeated upload", "unchanged", "tensor once",
     true, 1},
    {"wrapped-table", wrapped_table, "repeated upload", "\"table\"", "rill_data_adopt", true, 1},
    {"step-on-the-host", step_on_the_host, "data bouncing", "\"churn\"", "device variant", true, 1},
    {"blocks-in-turn", blocks_in_turn, "eviction thrash", "\"churn\"", "one block", true, 1,
     5 * BYTES / 2},
    {"program-each-step", program_each_step, "compile time", "churn", "built only once", true},
    {"resident-state", resident_state, .uses_device = true},
    {0}};
