#include "tests/onnx_models.h"
#include "tests/shell.h"

static rill_program *load(enum sample which, const rill_onnx_options *options)
{
    rill_string bytes = sample_model(which);
    rill_program *model = rill_onnx_load_memory(rt, bytes.bytes, bytes.length, options);
    EXPECT_THAT(model, "%s", rill_last_error());
    return model;
}

static rill_status run_rows(rill_scope *scope, rill_program *model, int64_t rows)
{
    rill_tensor *x = sample_input(scope, rows);
    rill_status status = rill_program_run(scope, model, &x, &x);
    return status ? status : sample_check(x, rows);
}

TEST_EACH(a_model_runs_on_any_number_of_rows, N_SAMPLES, ON_EACH_DEVICE)
{
    setenv("RILL_STRICT", "1", 1);
    start(RILL_OPTIONS(.device = test_device));
    rill_program *model = load(variant, RILL_ONNX_OPTIONS(.independent_rows = variant == ONE_PLAN));
    EXPECT(rill_program_input_count(model) == 1 &&
           !strcmp(rill_program_output_name(model, 0), "y"));
    for (int64_t i = 0; i < 3; i++)
        OK(run_rows(s, model, 3 + i % 2));
    rill_program_free(model);
}

TASK(run_in_a_task)
{
    static atomic_int turn;
    return run_rows(rill_call_scope(call), arg, 1 + turn++ % 5);
}

TEST_WITH_WORKERS(many_tasks_run_a_model_at_once)
{
    for (enum sample which = 0; which < N_SAMPLES; which++) {
        rill_program *model = load(which, RILL_ONNX_OPTIONS(.plans = 2));
        for (int i = 0; i < 12; i++)
            OK(SPAWN(group, run_in_a_task, model));
        OK(rill_wait(group));
        rill_program_free(model);
    }
}

TEST_EACH(a_result_outlives_its_model_and_a_model_its_runtime, N_SAMPLES, ANYWHERE)
{
    start(NULL);
    rill_program *first = load(variant, NULL), *second = load(variant, NULL);
    rill_tensor *x = sample_input(s, 2);
    OK(rill_program_run(s, first, &x, &x));
    rill_program_free(first);
    OK(sample_check(x, 2));
    stop();
    rill_program_free(second);
}

TEST_EACH(a_damaged_model_gives_a_message_or_runs, N_SAMPLES, ANYWHERE)
{
    start(RILL_OPTIONS(.workers = 1));
    rill_string whole = sample_model(variant);
    char *bytes = malloc(whole.length);
    uint64_t seed = 1;
    size_t loaded = 0;
    for (size_t at = 0; at < whole.length; at++, rill_scope_clear(s)) {
        memcpy(bytes, whole.bytes, whole.length);
        REFUSED(rill_onnx_load_memory(rt, bytes, at, NULL), "the model in memory: it ");
        bytes[at] = (char)(bytes[at] ^ 1 << random_below(&seed, 8));
        rill_program *model = rill_onnx_load_memory(rt, bytes, whole.length, NULL);
        rill_tensor *in[4] = {sample_input(s, 2)}, *results[4];
        loaded += model != NULL;
        if (!model || rill_program_run(s, model, in, results) ||
            (rill_program_output_count(model) && rill_eval(*results)))
            EXPECT(*rill_last_error());
        rill_program_free(model);
    }
    EXPECT(loaded > 10 && loaded < whole.length / 2);
    free(bytes);
}

TEST(mistakes_in_loading_are_named)
{
    start(NULL);
    REFUSED(rill_onnx_load(NULL, "a.onnx", NULL), "the runtime is NULL");
    REFUSED(rill_onnx_load(rt, NULL, NULL), "the path is NULL");
    REFUSED(rill_onnx_load(rt, scratch("gone.onnx"), NULL), "gone.onnx: cannot open it");
    REFUSED(rill_onnx_load(rt, scratch("."), NULL), "directory");
    REFUSED(rill_onnx_load_memory(rt, NULL, 1, NULL), "the bytes are NULL");
    REFUSED(rill_onnx_inspect("", NULL), "the path is empty");
    rill_string bytes = sample_model(IN_STAGES);
    REFUSED(rill_onnx_load_memory(rt, bytes.bytes, bytes.length,
                                  RILL_ONNX_OPTIONS(.skipped_passes = "all")),
            "not one of the passes");
    REFUSED(rill_onnx_load_memory(rt, bytes.bytes, bytes.length,
                                  RILL_ONNX_OPTIONS(.independent_rows = 1)),
            "SplitToSequence");
    rill_onnx_info_free(NULL);
}

TEST_EACH(the_command_runs_a_model_over_files, 2, ANYWHERE)
{
    start(NULL);
    rill_string bytes = sample_model(variant ? ONE_PLAN : IN_STAGES);
    write_file(scratch("m.onnx"), bytes.bytes, bytes.length);
    OK(rill_save(scratch("a.npy"), sample_input(s, 7)));
    OK(rill_save_all(scratch("b.npz"), &(rill_named_tensor){"x", sample_input(s, 5)}, 1,
                     RILL_SAVE_OPTIONS(.compress = 1)));
    OK(rill_save(scratch("c.npz"), sample_input(s, 1)));
    for (int again = 0; again < 2; again++) {
        EXPECT_EQ(run("echo b.npz | rill run m.onnx a.npy - c.npz --output out --resume %s",
                      variant ? "--rows 2" : ""),
                  1);
        EXPECT_TEXT(
            errors,
            "c.npz: it has no tensor \"x\", only arr_0; the model expects x: float32[rows, 20, 2]");
        OK(sample_check(rill_load(s, scratch("out/a.npz"), "y"), 7));
        OK(sample_check(rill_load(s, scratch("out/b.npz"), "y"), 5));
    }
    EXPECT_EQ(run("rill show m.onnx"), 0);
    EXPECT_TEXT(out, variant ? "1 RNN" : "1 Loop");
}

/* ---- Files, a few rows at a time ---- */

TEST_EACH(rows_are_read_in_order_from_any_format, 6, ANYWHERE)
{
    static const char *const names[] = {"x.npy",         "x.npz", "x.npz",
                                        "x.safetensors", "x.pb",  "x.json"};
    start(NULL);
    rill_tensor *x = sample_input(s, 9);
    OK(rill_save_all(scratch(names[variant]), &(rill_named_tensor){NULL, x}, 1,
                     RILL_SAVE_OPTIONS(.compress = variant == 2)));
    rill_file *file = rill_file_open(scratch(names[variant]), NULL);
    REFUSED(rill_rows_open(file, "other"), "no tensor \"other\"");
    rill_rows *rows = rill_rows_open(file, NULL);
    static const int64_t ranges[][2] = {{0, 2}, {2, 2}, {5, 6}, {6, 9}};
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        double same;
        rill_tensor *piece = rill_rows_read(s, rows, ranges[i][0], ranges[i][1]);
        OK(rill_item(rill_array_equal(s, piece, rill_narrow(s, x, 0, ranges[i][0], ranges[i][1])),
                     &same));
        EXPECT(same);
        FAILS(rill_status_of(rill_rows_read(s, rows, 1, 9)), RILL_ERR_INVALID,
              "not among those left");
    }
    rill_rows_close(rows);
    rill_file_close(file);
}

static rill_status count_bytes(size_t index, uint64_t offset, void *bytes, size_t size, void *fails)
{
    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = (uint8_t)((offset + i) % 251 + index);
    return fails && offset ? rill_fail(RILL_ERR_IO, "the disk is on fire") : RILL_OK;
}

TEST(an_npz_is_filled_a_piece_at_a_time)
{
    enum { COUNT = 100000 };
    static uint8_t values[COUNT];
    start(NULL);
    rill_tensor *blank = rill_empty(s, RILL_UINT8, RILL_SHAPE(COUNT));
    const rill_named_tensor both[] = {{"a", blank}, {"b", blank}};
    OK(rill_save_all(scratch("x.npz"), both, 2, RILL_SAVE_OPTIONS(.fill = count_bytes)));
    FAILS(rill_save_all(scratch("x.npz"), both, 2,
                        RILL_SAVE_OPTIONS(.fill = count_bytes, .context = s)),
          RILL_ERR_IO, "on fire");
    FAILS(rill_save_all(scratch("x.npy"), both, 1, RILL_SAVE_OPTIONS(.fill = count_bytes)),
          RILL_ERR_UNSUPPORTED, "only npz");
    OK(rill_read(rill_load(s, scratch("x.npz"), "b"), values, sizeof values));
    for (size_t i = 0; i < COUNT; i++)
        EXPECT_EQ(values[i], i % 251 + 1);
}
