/* A libFuzzer target for the reader of FORMAT. Whatever loads must print, and must be saved as
 * something that loads again. */
#include <rill/rill.h>

#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

static void require(bool condition)
{
    if (!condition) {
        fprintf(stderr, "%s\n", rill_last_error());
        abort();
    }
}

static void check_message(void)
{
    for (const char *c = rill_last_error(); *c; c++)
        require((unsigned char)*c >= ' ' && *c != 0x7f);
}

static void use(rill_scope *s, rill_tensor *t)
{
    void *bytes;
    size_t size;
    free(rill_debug_string(t, 3));
    if (rill_save_memory(&(rill_named_tensor){NULL, t}, 1, RILL_SAVE_OPTIONS(.format = FORMAT),
                         &bytes, &size))
        return;
    rill_file *file = rill_file_open_memory(bytes, size, NULL);
    require(file);
    rill_tensor *again = rill_file_load(s, file, NULL);
    require(!rill_eval(again) && rill_shape_equal(rill_shape_of(again), rill_shape_of(t)));
    rill_file_close(file);
    free(bytes);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    static rill_scope *s;
    s = s ? s : rill_scope_new(rill_runtime_new(RILL_OPTIONS(.workers = 1, .device = "cpu")));
    if (FORMAT == RILL_FORMAT_TENSORPROTO)
        rill_shape_from_proto(bytes, size, &(rill_dims){0});
    /* Sizes vary with the input, so some runs take the format from its content. */
    rill_file *file = rill_file_open_memory(
        bytes, size, RILL_FILE_OPTIONS(.format = size % 8 ? FORMAT : 0, .max_bytes = 1 << 16));
    if (!file)
        check_message();
    for (size_t i = 0; i < rill_file_count(file); i++, rill_scope_clear(s)) {
        rill_tensor *t = rill_file_load(s, file, rill_file_entry(file, i)->name);
        if (rill_eval(t))
            check_message();
        else
            use(s, t);
    }
    rill_file_close(file);
    return 0;
}
