#include "tools/run/run.h"

#include <inttypes.h>

void hold(rill_batch_item *item, rill_tensor *const tensors[], size_t n)
{
    struct piece *piece = item->data;
    rill_tensor **held = n ? allocated(calloc(n, sizeof(void *))) : NULL;
    item->bytes = 0;
    for (size_t i = 0; i < n; i++) {
        rill_tensor *t = held[i] = rill_retain(tensors[i]);
        item->bytes +=
            (size_t)rill_shape_count(rill_shape_of(t)) * rill_dtype_size(rill_dtype_of(t));
    }
    for (size_t i = 0; i < piece->n; i++)
        rill_release(piece->tensors[i]);
    free(piece->tensors);
    piece->tensors = held;
    piece->n = n;
}

/* A spool stays until its result is on record. */
static void release(rill_batch_item *item)
{
    struct job *job = item->context;
    if (((const struct piece *)item->data)->is_gathered && job->spool) {
        if (rill_batch_is_stopping(item))
            spool_close(job);
        else
            spool_discard(job, item->index);
    }
    hold(item, NULL, 0);
}

/* ---- Checking a file against the model ---- */

static rill_status add_expectation(const struct job *job)
{
    enum { MOST_LISTED = 8 };
    const rill_onnx_info *info = job->info;
    for (size_t i = 0; i < info->n_inputs && i < MOST_LISTED; i++)
        rill_fail(RILL_ERR_INVALID, "%s%s %s: %s", rill_last_error(),
                  i ? "," : "; the model expects", info->inputs[i].name, info->inputs[i].type);
    return info->n_inputs <= MOST_LISTED
               ? RILL_ERR_INVALID
               : rill_fail(RILL_ERR_INVALID, "%s and %zu more", rill_last_error(),
                           info->n_inputs - MOST_LISTED);
}

/* NULL if it has none for that input. */
static const rill_tensor_info *entry_for(const struct job *job, const rill_file *file, size_t input)
{
    const rill_tensor_info *entry;
    for (size_t i = 0; (entry = rill_file_entry(file, i)); i++)
        if (entry->name ? !strcmp(entry->name, job->info->inputs[input].name)
                        : job->info->n_inputs == 1)
            break;
    return entry;
}

static rill_status refuse_missing(const struct job *job, const rill_file *file, size_t input)
{
    enum { MOST_LISTED = 4 };
    const rill_tensor_info *entry;
    rill_fail(RILL_ERR_INVALID, "it has no tensor \"%s\"", job->info->inputs[input].name);
    for (size_t i = 0; i <= MOST_LISTED && (entry = rill_file_entry(file, i)); i++)
        rill_fail(RILL_ERR_INVALID, "%s%s%.60s", rill_last_error(), i ? ", " : ", only ",
                  i == MOST_LISTED ? "..."
                  : entry->name    ? entry->name
                                   : "one with no name");
    return add_expectation(job);
}

static bool is_cut(const struct job *job, size_t input, rill_shape shape)
{
    const rill_shape *declared = rill_program_input(job->model, input)->shape;
    return job->rows && shape.rank &&
           (!declared        ? -1
            : declared->rank ? *declared->dims
                             : 0) == job->cut_size;
}

static rill_status check_entry(const struct job *job, size_t input, const rill_tensor_info *entry)
{
    const rill_port *port = rill_program_input(job->model, input);
    rill_shape shape = entry->shape;
    bool fits = (!port->dtype || port->dtype == entry->dtype) &&
                (!port->shape || port->shape->rank == shape.rank);
    for (size_t i = is_cut(job, input, shape); fits && port->shape && i < shape.rank; i++)
        fits = port->shape->dims[i] < 0 || port->shape->dims[i] == shape.dims[i];
    if (fits || !entry->dtype) /* loading it will say what it is */
        return RILL_OK;
    char *sizes = allocated(rill_shape_text(shape, RILL_SHAPE_SPACED));
    rill_fail(RILL_ERR_INVALID, "its \"%s\" is %s%.200s, and not %.200s", port->name,
              rill_dtype_name(entry->dtype), sizes, job->info->inputs[input].type);
    free(sizes);
    return add_expectation(job);
}

/* `*rows` gets the number that the inputs that are cut have. */
static rill_status check_file(const struct job *job, const rill_file *file, int64_t *rows)
{
    *rows = -1;
    for (size_t i = 0; i < job->info->n_inputs; i++) {
        const rill_tensor_info *entry = entry_for(job, file, i);
        if (!entry)
            return refuse_missing(job, file, i);
        if (check_entry(job, i, entry))
            return RILL_ERR_INVALID;
        if (!is_cut(job, i, entry->shape))
            continue;
        if (*rows >= 0 && *rows != *entry->shape.dims)
            return rill_fail(RILL_ERR_INVALID,
                             "its \"%s\" has %" PRId64
                             " rows, and the inputs before it have %" PRId64,
                             job->info->inputs[i].name, *entry->shape.dims, *rows);
        *rows = *entry->shape.dims;
    }
    return RILL_OK;
}

/* ---- Reading ---- */

void close_reader(struct job *job)
{
    struct reader *reader = &job->reader;
    for (size_t i = 0; reader->rows && i < job->info->n_inputs; i++)
        rill_rows_close(reader->rows[i]);
    free(reader->rows);
    rill_file_close(reader->file);
    reader->rows = NULL;
    reader->file = NULL;
}

/* What is wrong for every file is said once, and ends the run. */
static rill_status refuse(struct job *job)
{
    print_last_error();
    job->is_refused = true;
    rill_group_cancel(job->group);
    return RILL_ERR_CANCELLED;
}

/* The last piece is always run, since its results give the shapes of the whole. */
static rill_status open_reader(struct job *job, size_t index)
{
    struct reader *reader = &job->reader;
    struct input *input = &job->inputs[index];
    close_reader(job);
    /* The batch has by now noted the model's content, which must be what was loaded. */
    if (!reader->has_begun && stamp_model(job) != job->model_stamp) {
        rill_fail(RILL_ERR_IO, "%s has changed since it was loaded; run it again", job->model_path);
        return refuse(job);
    }
    reader->has_begun = true;
    if (job->rows)
        stamp_input(job, index);
    reader->rows = allocated(calloc(job->info->n_inputs + 1, sizeof(void *)));
    if (!(reader->file = rill_file_open(job->paths[index], NULL)) ||
        check_file(job, reader->file, &input->rows))
        return RILL_ERR_INVALID;
    if (input->rows > job->rows && !job->restarts) {
        int64_t kept = spool_rows(job, index);
        input->first = (kept < input->rows ? kept : input->rows - 1) / job->rows * job->rows;
    }
    return RILL_OK;
}

static rill_tensor *read_input(struct job *job, rill_batch_item *item, size_t index)
{
    const struct piece *piece = item->data;
    const rill_tensor_info *entry = entry_for(job, job->reader.file, index);
    rill_rows **rows = &job->reader.rows[index];
    if (job->inputs[item->index].rows <= job->rows || !is_cut(job, index, entry->shape))
        return rill_file_load(item->scope, job->reader.file, entry->name);
    *rows = *rows ? *rows : rill_rows_open(job->reader.file, entry->name);
    return *rows ? rill_rows_read(item->scope, *rows, piece->start, piece->stop)
                 : rill_error(item->scope, RILL_ERR_INVALID, "%s", rill_last_error());
}

/* The position counts the pieces of the file that this run has read. */
static rill_status read_piece(rill_batch_item *item)
{
    struct job *job = item->context;
    const struct input *input = &job->inputs[item->index];
    struct piece *piece = item->data;
    rill_status status = item->position ? RILL_OK : open_reader(job, item->index);
    piece->start = input->first + (int64_t)item->position++ * job->rows;
    item->has_more = !status && input->rows - piece->start > job->rows;
    piece->stop = item->has_more ? piece->start + job->rows : input->rows;
    size_t n = job->info->n_inputs;
    rill_tensor **tensors = allocated(calloc(n + 1, sizeof(void *)));
    for (size_t i = 0; !status && i < n; i++)
        status = rill_status_of(tensors[i] = read_input(job, item, i));
    if (status)
        close_reader(job);
    else
        hold(item, tensors, n);
    free(tensors);
    return status;
}

/* ---- Computing ---- */

/* NumPy has none of these dtypes, so they become one that holds all their values. */
static rill_tensor *for_numpy(rill_scope *s, rill_tensor *t)
{
    rill_dtype dtype = rill_dtype_of(t);
    return dtype == RILL_BFLOAT16 || rill_isdtype(dtype, RILL_KIND_FLOAT8)
               ? rill_astype(s, t, RILL_FLOAT32)
           : rill_isdtype(dtype, RILL_KIND_QUANTIZED) ? rill_astype(s, t, RILL_INT8)
                                                      : t;
}

static rill_status compute(rill_batch_item *item)
{
    const struct job *job = item->context;
    const struct piece *piece = item->data;
    rill_scope *s = item->scope;
    size_t n = job->info->n_outputs;
    rill_tensor **inputs = allocated(calloc(piece->n + n + 1, sizeof(void *))),
                **outputs = inputs + piece->n;
    for (size_t i = 0; i < piece->n; i++)
        inputs[i] = rill_to(s, piece->tensors[i], rill_scope_device(s));
    rill_status status = rill_program_run(s, job->model, inputs, outputs);
    for (size_t i = 0; !status && i < n; i++)
        status = rill_eval(
            outputs[i] = rill_to(s, for_numpy(s, outputs[i]), rill_device_find(job->rt, "cpu")));
    hold(item, outputs, status ? 0 : n);
    free(inputs);
    return status;
}

/* ---- Writing ---- */

static rill_status write_piece(rill_batch_item *item)
{
    struct job *job = item->context;
    const struct piece *piece = item->data;
    const struct input *input = &job->inputs[item->index];
    rill_named_tensor *results = allocated(calloc(piece->n + 1, sizeof *results));
    for (size_t i = 0; i < piece->n; i++)
        results[i] = (rill_named_tensor){job->info->outputs[i].name, piece->tensors[i]};
    rill_status status = input->rows > job->rows
                             ? spool_add(job, item, results)
                             : rill_save_all(item->target, results, piece->n, NULL);
    free(results);
    job->progress.pieces_done = item->position;
    job->progress.pieces =
        item->has_more ? (uint64_t)((input->rows - input->first - 1) / job->rows + 1) : 0;
    return status;
}

static void report(rill_batch_item *item, const rill_batch_failure *failure)
{
    struct job *job = item->context;
    if (job->is_refused)
        return;
    if (!job->n_failed++)
        snprintf(job->first_failure, sizeof job->first_failure, "%s", failure->message);
    spool_discard(job, item->index);
    job->progress.pieces = 0;
    bool mixes_rows =
        job->rows && failure->status == RILL_ERR_UNSUPPORTED && !strcmp(failure->stage, "compute");
    rill_fail(failure->status, "%s: %s", mixes_rows ? "--rows" : item->name,
              cause_without_name(failure));
    if (mixes_rows)
        refuse(job);
    else
        print_last_error();
}

/* Only a folder stands for all its files. One that was named by itself may have been temporary. */
static bool may_remove(const char *path, void *context)
{
    struct job *job = context;
    if (job->keeps)
        return false;
    bool removes = is_named_folder(job, folder_identity(path));
    job->n_kept += !removes;
    return removes;
}

static void count_removal(const char *target, bool has_gone, void *context)
{
    struct job *job = context;
    (void)target;
    ++*(has_gone ? &job->n_removed_gone : &job->n_removed_failed);
}

/* A folder that is missing is not among the named ones, so its results are in no danger. */
static rill_status refuse_if_named(const char *path, uint64_t n_results, void *context)
{
    struct job *job = context;
    int length = (int)(strrchr(path, '/') - path + 1);
    if (job->keeps)
        return RILL_OK;
    if (is_named_folder(job, folder_identity(path)))
        return rill_fail(RILL_ERR_INVALID,
                         "none of the earlier files in %.*s is left, so their %" PRIu64
                         " %s kept; --restart starts afresh, and --keep goes on without them",
                         length, path, n_results, n_results > 1 ? "results are" : "result is");
    if (job->names_nothing && !job->lost_folder)
        job->lost_folder = formatted("%.*s", length, path);
    return RILL_OK;
}

/* ---- The batch ---- */

static void choose_cut(struct job *job)
{
    job->cut_size = 1;
    for (size_t i = 0; i < job->info->n_inputs; i++) {
        const rill_shape *shape = rill_program_input(job->model, i)->shape;
        job->cut_size = !shape || (shape->rank && *shape->dims < 0) ? -1 : job->cut_size;
    }
    job->rows = job->rows && job->cut_size == 1 ? 1 : job->rows;
}

rill_batch batch_of(struct job *job)
{
    choose_cut(job);
    return *RILL_BATCH(.read = read_piece, .compute = compute, .write = write_piece,
                       .failed = report, .progress = show_progress, .release = release,
                       .context = job, .count = job->n_files, .names = job->paths,
                       .item_size = sizeof(struct piece), .unordered = !job->rows,
                       .state = job->state, .restart = job->restarts, .inputs = job->model_files,
                       .n_inputs = job->info->n_files + 1, .incremental = 1,
                       .targets = job->results, .may_remove = may_remove, .removed = count_removal,
                       .none_left = refuse_if_named);
}
