/* rill-mpi, which `rill run` becomes under a launcher. Rank 0 reads and writes, and all compute. */
#include "tools/run/run.h"

#include <rill/mpi.h>

static rill_mpi *mpi;
static int rank;
static rill_batch own; /* whose stages those below wrap */

/* ---- An item travels as one tensor, which is a file in memory. ---- */

/* Neither format holds every dtype. */
static rill_status pack(rill_batch_item *item, rill_status status)
{
    const struct piece *piece = item->data;
    rill_named_tensor *named = allocated(calloc(piece->n + 1, sizeof *named));
    void *bytes;
    size_t size;
    for (size_t i = 0; i < piece->n; i++)
        named[i].tensor = piece->tensors[i];
    if (!status &&
        rill_save_memory(named, piece->n, RILL_SAVE_OPTIONS(.format = RILL_FORMAT_SAFETENSORS),
                         &bytes, &size))
        status = rill_save_memory(named, piece->n, RILL_SAVE_OPTIONS(.format = RILL_FORMAT_NPZ),
                                  &bytes, &size);
    if (!status)
        item->tensor = rill_adopt(item->scope, RILL_UINT8, RILL_SHAPE((int64_t)size), bytes, size,
                                  free, bytes);
    free(named);
    hold(item, NULL, 0);
    return status;
}

static rill_status unpack(rill_batch_item *item)
{
    size_t size = (size_t)rill_dim(item->tensor, 0);
    void *bytes = allocated(malloc(size));
    rill_file *file =
        rill_read(item->tensor, bytes, size) ? NULL : rill_file_open_memory(bytes, size, NULL);
    free(bytes);
    size_t n = rill_file_count(file);
    rill_tensor **tensors = allocated(calloc(n + 1, sizeof(void *)));
    rill_status status = file ? RILL_OK : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < n; i++) {
        char name[32];
        snprintf(name, sizeof name, "arr_%zu", i);
        status = rill_status_of(tensors[i] = rill_file_load(item->scope, file, name));
    }
    hold(item, tensors, status ? 0 : n);
    free(tensors);
    rill_file_close(file);
    return status;
}

static rill_status read_and_pack(rill_batch_item *item)
{
    return pack(item, own.read(item));
}

static rill_status compute_packed(rill_batch_item *item)
{
    rill_status status = unpack(item);
    return pack(item, status ? status : own.compute(item));
}

static rill_status unpack_and_write(rill_batch_item *item)
{
    rill_status status = unpack(item);
    return status ? status : own.write(item);
}

/* ---- The team ---- */

static rill_runtime *start(const rill_options *options)
{
    mpi = rill_mpi_new(MPI_COMM_WORLD, options);
    rank = rill_mpi_rank(mpi);
    if (rank == 0 && rill_mpi_warning(mpi))
        fprintf(stderr, "rill: warning: %s\n", rill_mpi_warning(mpi));
    return mpi ? rill_mpi_runtime(mpi) : NULL;
}

static bool leads(void)
{
    return rank == 0;
}

static bool has_failed(rill_status status)
{
    char *message = formatted("%s", rill_last_error());
    rill_scope *s = rill_scope_new(rill_mpi_runtime(mpi));
    rill_tensor *mine = rill_full(s, RILL_INT32, RILL_SHAPE_SCALAR, status ? rank : INT_MAX);
    int64_t first = rank;
    if (!rill_item_int64(rill_mpi_all_reduce_tensor(mpi, s, mine, RILL_MPI_MIN), &first))
        rill_fail(status, "%s", message);
    if (first == rank)
        print_last_error();
    rill_scope_free(s);
    free(message);
    return first != INT_MAX;
}

static rill_status run(rill_group *group, const rill_batch *batch)
{
    rill_batch wrapped = own = *batch;
    wrapped.read = read_and_pack;
    wrapped.compute = compute_packed;
    wrapped.write = unpack_and_write;
    return rill_mpi_batch_run(mpi, group, &wrapped);
}

static rill_status end(rill_runtime *rt)
{
    (void)rt;
    return rill_mpi_free(mpi);
}

int main(int argc, char **argv)
{
    (void)argc;
    return run_with_team(argv + 1, &(struct team){start, leads, has_failed, run, end});
}
