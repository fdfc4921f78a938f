/* Checking what is to be saved, and giving a format somewhere to write it. */
#include "base/replace.h"
#include "base/sized.h"
#include "formats/common/format.h"

ASSERT_NO_TAIL_PADDING(rill_save_options, context);

rill_status put(FILE *out, const void *bytes, size_t size)
{
    return !size || fwrite(bytes, 1, size, out) == size ? RILL_OK : fail_io("write");
}

rill_status check_loads_back(uint64_t most, uint64_t amount, const char *what)
{
    return amount <= most
               ? RILL_OK
               : rill_fail(RILL_ERR_LIMIT,
                           "%s, %" PRIu64 ", is over the %" PRIu64 " that Rill would load", what,
                           amount, most);
}

rill_status check_expansion(uint64_t decoded, uint64_t file_size)
{
    return check_loads_back(MAX(DEFAULT_BYTES, times(file_size, DEFAULT_EXPANSION)), decoded,
                            "its size in bytes once decoded");
}

struct job {
    const struct format *format;
    struct saving saving;
    rill_named_tensor *named;
    char (*made_names)[sizeof "arr_18446744073709551615"];
};

static rill_status check_request(const struct format *format, const struct saving *saving)
{
    const rill_save_options *options = &saving->options;
    if ((saving->n && !saving->tensors) || (options->n_metadata && !options->metadata))
        return rill_fail(RILL_ERR_INVALID, "the list of tensors or of metadata is NULL");
    if (saving->n != 1 && !format->has_names)
        return rill_fail(RILL_ERR_INVALID, "%s holds one tensor, not %zu", format->name, saving->n);
    if (options->compress && !format->has_compression)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s has no compression", format->name);
    if (options->typed_fields && !format->has_typed_fields)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s has no typed fields", format->name);
    if (options->fill && format != &npz_format)
        return rill_fail(RILL_ERR_UNSUPPORTED, "only npz can be written with `fill`");
    if (options->n_metadata && !format->has_metadata)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s cannot hold metadata", format->name);
    return check_loads_back(DEFAULT_MEMBERS, saving->n, "the number of tensors");
}

static rill_status check_tensor(const struct format *format, rill_named_tensor named)
{
    rill_dtype dtype = named.tensor ? rill_dtype_of(named.tensor) : 0;
    rill_status status = !named.tensor ? rill_fail(RILL_ERR_INVALID, "the tensor is NULL")
                         : dtype && !format->holds(dtype)
                             ? rill_fail(RILL_ERR_UNSUPPORTED, "%s cannot hold %s", format->name,
                                         rill_dtype_name(dtype))
                             : rill_status_of(named.tensor);
    return status ? fail_in_tensor(named.name) : RILL_OK;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const rill_named_tensor *)a)->name, ((const rill_named_tensor *)b)->name);
}

static void give_names(struct job *job)
{
    for (size_t i = 0; i < job->saving.n; i++) {
        job->named[i] = job->saving.tensors[i];
        if (!job->named[i].name) {
            snprintf(job->made_names[i], sizeof *job->made_names, "arr_%zu", i);
            job->named[i].name = job->made_names[i];
        }
    }
}

static rill_status name_tensors(struct job *job)
{
    size_t n = job->saving.n;
    if (!(job->named = alloc_zeroed(n + 1, sizeof *job->named, "a list of tensors")) ||
        !(job->made_names = alloc_zeroed(n + 1, sizeof *job->made_names, "a list of tensors")))
        return RILL_ERR_MEMORY;
    give_names(job);
    qsort(job->named, n, sizeof *job->named, by_name);
    for (size_t i = 1; i < n; i++)
        if (!by_name(&job->named[i - 1], &job->named[i]))
            return rill_fail(RILL_ERR_INVALID, "two tensors are called \"%.120s\"",
                             job->named[i].name);
    give_names(job); /* in the caller's order again */
    job->saving.tensors = job->named;
    return RILL_OK;
}

static rill_status prepare(struct job *job, const char *path, const rill_save_options *options)
{
    rill_save_options *ours = &job->saving.options;
    if ((options && sized_copy(ours, sizeof *ours, options, "rill_save_options")) ||
        !(job->format = format_to_write(ours->format, path)))
        return last_error()->status;
    rill_status status = check_request(job->format, &job->saving);
    for (size_t i = 0; !status && i < job->saving.n; i++)
        status = check_tensor(job->format, job->saving.tensors[i]);
    return status || !job->format->has_names ? status : name_tensors(job);
}

static rill_status write_job(FILE *out, void *context)
{
    const struct job *job = context;
    return job->format->write(out, &job->saving);
}

static rill_status finish(struct job *job, rill_status status, const char *label)
{
    free(job->named);
    free(job->made_names);
    return status ? fail_in_file(label) : RILL_OK;
}

rill_status rill_save_all(const char *path, const rill_named_tensor tensors[], size_t n,
                          const rill_save_options *options)
{
    if (!path || !*path)
        return rill_fail(RILL_ERR_INVALID, "the path to save to is %s", path ? "empty" : "NULL");
    struct job job = {.saving = {tensors, n}};
    rill_status status = prepare(&job, path, options);
    return finish(&job, status ? status : replace_file(path, write_job, &job), path);
}

rill_status rill_save(const char *path, rill_tensor *t)
{
    return rill_save_all(path, &(rill_named_tensor){NULL, t}, 1, NULL);
}

rill_status rill_replace_file(const char *path, rill_write_fn *write, void *context)
{
    if (!path || !*path || !write)
        return rill_fail(RILL_ERR_INVALID, "%s: it needs a path and a function", __func__);
    uint64_t serial = last_error()->serial;
    rill_status status = replace_file(path, write, context);
    if (status)
        rill_fail(status, "%s",
                  serial == last_error()->serial ? status_text(status) : rill_last_error());
    return status ? fail_in_file(path) : RILL_OK;
}

rill_status rill_save_memory(const rill_named_tensor tensors[], size_t n,
                             const rill_save_options *options, void **bytes, size_t *size)
{
    if (!bytes || !size)
        return rill_fail(RILL_ERR_INVALID, "%s: `bytes` or `size` is NULL", __func__);
    struct job job = {.saving = {tensors, n}};
    char *memory = NULL;
    rill_status status = prepare(&job, NULL, options);
    FILE *out = status ? NULL : open_memstream(&memory, size);
    status = status ? status : out ? write_job(out, &job) : fail_io("create");
    if (out && (fclose(out) || !memory) && !status)
        status = fail_io("write");
    if (status)
        free(memory);
    *bytes = status ? NULL : memory;
    *size = status ? 0 : *size;
    return finish(&job, status, "the file in memory");
}
