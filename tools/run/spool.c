/* The results of a file's pieces wait in a hidden file beside its result, until the last has come.
 * That has a header, and then for each piece all its outputs in turn and their CRC-32. It is never
 * synced, so a resume believes only the pieces whose checksums hold. */
#include "tools/run/run.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC "rill run pieces"
#define SUFFIX ".rill-part"
enum { STAMP_SIZE = 128 };

struct header {
    char magic[sizeof MAGIC];
    char stamp[STAMP_SIZE];
    int64_t piece_rows, row_bytes; /* the second is of all the outputs together */
    uint64_t folder;               /* the identity of the input's */
};

/* ---- Whose it is ---- */

/* Any change to the file changes this. NULL unless that is a plain one. */
static char *stamp_of(const char *path, uint32_t model)
{
    struct stat it;
    return stat(path, &it) || !S_ISREG(it.st_mode)
               ? NULL
               : formatted("%x %jx:%jx:%jx.%lx", (unsigned)model, (uintmax_t)it.st_ino,
                           (uintmax_t)it.st_size, (uintmax_t)it.st_ctim.tv_sec, it.st_ctim.tv_nsec);
}

uint32_t stamp_model(const struct job *job)
{
    uint32_t sum = 0;
    for (size_t i = 0; i <= job->info->n_files; i++) {
        char *stamp = stamp_of(job->model_files[i], sum);
        sum = stamp ? (uint32_t)crc32_z(0, (const Bytef *)stamp, strlen(stamp)) : sum;
        free(stamp);
    }
    return sum;
}

void stamp_input(struct job *job, size_t index)
{
    job->inputs[index].stamp = stamp_of(job->paths[index], job->model_stamp);
}

static char *spool_of(const struct job *job, size_t index)
{
    const char *name = strrchr(job->results[index], '/') + 1;
    return formatted("%s/.%.*s" SUFFIX, job->folder, (int)(strlen(name) - strlen(".npz")), name);
}

static struct header header_of(const struct job *job, size_t index, int64_t row_bytes)
{
    const char *stamp = job->inputs[index].stamp;
    struct header header = {MAGIC, "", job->rows, row_bytes};
    snprintf(header.stamp, sizeof header.stamp, "%s", stamp ? stamp : "");
    return header;
}

/* Of the piece that starts at this row. */
static off_t offset_of(const struct job *job, int64_t row, int64_t row_bytes)
{
    return (off_t)sizeof(struct header) + row * row_bytes +
           row / job->rows * (off_t)sizeof(uint32_t);
}

/* As its header gives them, or -1 if it is not this input's. */
static int64_t row_bytes_in(FILE *spool, const struct job *job, size_t index)
{
    struct header found;
    if (pread(fileno(spool), &found, sizeof found, 0) != sizeof found)
        return -1;
    struct header wanted = header_of(job, index, found.row_bytes);
    wanted.folder = found.folder;
    return memcmp(&found, &wanted, sizeof found) == 0 ? found.row_bytes : -1;
}

static bool read_sound_piece(FILE *spool, uint64_t size)
{
    Bytef block[1 << 16];
    uLong sum = 0;
    uint32_t stored;
    for (size_t got;
         size && (got = fread(block, 1, size < sizeof block ? size : sizeof block, spool));
         size -= got)
        sum = crc32_z(sum, block, got);
    return !size && fread(&stored, sizeof stored, 1, spool) == 1 && stored == sum;
}

int64_t spool_rows(const struct job *job, size_t index)
{
    char *path = spool_of(job, index);
    FILE *spool = job->inputs[index].stamp ? fopen(path, "rbe") : NULL;
    free(path);
    if (!spool)
        return 0;
    int64_t rows = 0, row_bytes = row_bytes_in(spool, job, index);
    if (row_bytes >= 0 && !fseeko(spool, offset_of(job, 0, 0), SEEK_SET))
        while (read_sound_piece(spool, (uint64_t)job->rows * (uint64_t)row_bytes))
            rows += job->rows;
    fclose(spool);
    return rows;
}

/* ---- Discarding ---- */

/* False unless it is a spool that no run is writing. */
static bool read_header(const char *path, struct header *header)
{
    int descriptor = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    bool is_spool = descriptor >= 0 &&
                    (!flock(descriptor, LOCK_SH | LOCK_NB) || errno != EWOULDBLOCK) &&
                    read(descriptor, header, sizeof *header) == sizeof *header &&
                    !memcmp(header->magic, MAGIC, sizeof MAGIC);
    if (descriptor >= 0)
        close(descriptor);
    return is_spool;
}

void spool_close(struct job *job)
{
    if (job->spool)
        fclose(job->spool);
    job->spool = NULL;
}

void spool_discard(struct job *job, size_t index)
{
    if (!job->spool)
        return;
    char *path = spool_of(job, index);
    unlink(path);
    spool_close(job);
    free(path);
}

static bool is_of_a_listed_file(const struct job *job, const char *path)
{
    bool is_listed = false;
    for (size_t i = 0; !is_listed && i < job->n_files; i++) {
        char *its = spool_of(job, i);
        is_listed = !strcmp(its, path);
        free(its);
    }
    return is_listed;
}

static int is_spool_name(const struct dirent *entry)
{
    return !fnmatch(".*" SUFFIX, entry->d_name, 0);
}

void spool_sweep(const struct job *job)
{
    struct dirent **entries = NULL;
    for (int n = scandir(job->folder, &entries, is_spool_name, NULL); n-- > 0; free(entries[n])) {
        char *path = formatted("%s/%s", job->folder, entries[n]->d_name);
        struct header header;
        if (read_header(path, &header) &&
            (is_named_folder(job, header.folder) || is_of_a_listed_file(job, path)))
            unlink(path);
        free(path);
    }
    free(entries);
}

/* ---- Adding a piece ---- */

static int64_t bytes_of_row(const rill_tensor *t)
{
    rill_shape shape = rill_shape_of(t);
    return rill_shape_count((rill_shape){shape.rank - 1, shape.dims + 1}) *
           (int64_t)rill_dtype_size(rill_dtype_of(t));
}

static rill_status open_spool(struct job *job, const char *path)
{
    FILE *spool = fopen(path, "a+be");
    if (!spool)
        return fail_on(path, "create");
    if (!flock(fileno(spool), LOCK_EX | LOCK_NB) || errno != EWOULDBLOCK) {
        job->spool = spool;
        return RILL_OK;
    }
    fclose(spool);
    return rill_fail(RILL_ERR_IO, "another run is writing %s", path);
}

/* Whatever a run that was stopped has left of this piece is cut off. */
static rill_status begin_piece(struct job *job, size_t index, int64_t start, const char *path,
                               int64_t row_bytes)
{
    off_t offset = start ? offset_of(job, start, row_bytes) : 0;
    struct stat facts;
    if (!job->spool && open_spool(job, path))
        return RILL_ERR_IO;
    if (offset && (row_bytes_in(job->spool, job, index) != row_bytes ||
                   fstat(fileno(job->spool), &facts) || facts.st_size < offset))
        return rill_fail(RILL_ERR_INVALID, "its results do not match those of the rows before");
    if (ftruncate(fileno(job->spool), offset))
        return fail_on(path, "write");
    if (offset)
        return RILL_OK;
    struct header header = header_of(job, index, row_bytes);
    header.folder = folder_identity(job->paths[index]);
    return fwrite(&header, sizeof header, 1, job->spool) == 1 ? RILL_OK : fail_on(path, "write");
}

static rill_status append(FILE *spool, const char *path, const struct piece *piece)
{
    rill_status status = RILL_OK;
    uint32_t sum = 0;
    for (size_t i = 0; !status && i < piece->n; i++) {
        size_t size = (size_t)((piece->stop - piece->start) * bytes_of_row(piece->tensors[i]));
        Bytef *bytes = allocated(malloc(size + 1));
        if (!(status = rill_read(piece->tensors[i], bytes, size))) {
            sum = (uint32_t)crc32_z(sum, bytes, size);
            status = fwrite(bytes, 1, size, spool) == size ? RILL_OK : fail_on(path, "write");
        }
        free(bytes);
    }
    if (!status && (fwrite(&sum, sizeof sum, 1, spool) != 1 || fflush(spool)))
        status = fail_on(path, "write");
    return status;
}

/* ---- From there to the result ---- */

struct gathering {
    const struct job *job;
    const struct piece *last;
    const char *path;
    int64_t row_bytes;
};

static rill_status fill(size_t index, uint64_t offset, void *bytes, size_t size, void *context)
{
    const struct gathering *it = context;
    int64_t own = bytes_of_row(it->last->tensors[index]), before = 0, full = it->job->rows;
    for (size_t i = 0; i < index; i++)
        before += bytes_of_row(it->last->tensors[i]);
    for (int64_t at = (int64_t)offset, end = at + (int64_t)size, got; at < end; at += got) {
        int64_t start = at / own / full * full,
                rows = start < it->last->start ? full : it->last->stop - start;
        int64_t within = at - start * own, left = rows * own - within;
        off_t place = offset_of(it->job, start, it->row_bytes) + rows * before + within;
        got = pread(fileno(it->job->spool), (char *)bytes + (at - (int64_t)offset),
                    (size_t)(left < end - at ? left : end - at), place);
        if (got <= 0)
            return fail_on(it->path, "read");
    }
    return RILL_OK;
}

static rill_status gather(rill_batch_item *item, struct gathering *it, rill_named_tensor results[])
{
    for (size_t i = 0; i < it->last->n; i++) {
        rill_dims dims = {0};
        rill_dims_append(&dims, rill_shape_of(results[i].tensor));
        dims.at[0] = it->last->stop;
        results[i].tensor =
            rill_empty(item->scope, rill_dtype_of(results[i].tensor), rill_dims_shape(&dims));
    }
    return rill_save_all(item->target, results, it->last->n,
                         RILL_SAVE_OPTIONS(.fill = fill, .context = it));
}

rill_status spool_add(struct job *job, rill_batch_item *item, rill_named_tensor results[])
{
    struct piece *piece = item->data;
    int64_t row_bytes = 0;
    for (size_t i = 0; i < piece->n; i++) {
        rill_tensor *t = piece->tensors[i];
        if (rill_dim(t, 0) != piece->stop - piece->start || rill_dtype_of(t) == RILL_STRING)
            return rill_fail(RILL_ERR_INVALID,
                             "output \"%s\" does not have a row of numbers for each of the inputs'",
                             results[i].name);
        row_bytes += bytes_of_row(t);
    }
    char *path = spool_of(job, item->index);
    rill_status status = begin_piece(job, item->index, piece->start, path, row_bytes);
    status = status ? status : append(job->spool, path, piece);
    if (!status && !item->has_more) {
        status = gather(item, &(struct gathering){job, piece, path, row_bytes}, results);
        piece->is_gathered = !status;
    }
    free(path);
    return status;
}
