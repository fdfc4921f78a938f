/* The results of a file's pieces wait in a hidden file beside its output, until the last has come.
 * That has a header, and then for each piece all its outputs in turn and their CRC-32. It is never
 * synced, so a resume believes only the pieces whose checksums hold. */
#include "tools/run/run.h"

#include <errno.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

struct header {
    char stamp[2 * STAMP_SIZE];
    int64_t piece_rows, row_bytes; /* the second is of all the outputs together */
};

static char *spool_of(const struct job *job, const struct input *input)
{
    return formatted("%s/.%s.rill-part", job->folder, input->stem);
}

static struct header header_of(const struct job *job, const struct input *input, int64_t row_bytes)
{
    struct header header = {"", job->rows, row_bytes};
    snprintf(header.stamp, sizeof header.stamp, "%s", input->stamp ? input->stamp : "");
    return header;
}

/* Of the piece that starts at this row. */
static off_t offset_of(const struct job *job, int64_t row, int64_t row_bytes)
{
    return (off_t)sizeof(struct header) + row * row_bytes +
           row / job->rows * (off_t)sizeof(uint32_t);
}

/* As its header gives them, or -1 if it is not this input's. */
static int64_t row_bytes_in(FILE *spool, const struct job *job, const struct input *input)
{
    struct header found;
    if (pread(fileno(spool), &found, sizeof found, 0) != sizeof found)
        return -1;
    struct header wanted = header_of(job, input, found.row_bytes);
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

int64_t spool_rows(const struct job *job, const struct input *input)
{
    char *path = spool_of(job, input);
    FILE *spool = input->stamp ? fopen(path, "rbe") : NULL;
    free(path);
    if (!spool)
        return 0;
    int64_t rows = 0, row_bytes = row_bytes_in(spool, job, input);
    if (row_bytes >= 0 && !fseeko(spool, offset_of(job, 0, 0), SEEK_SET))
        while (read_sound_piece(spool, (uint64_t)job->rows * (uint64_t)row_bytes))
            rows += job->rows;
    fclose(spool);
    return rows;
}

void spool_discard(struct job *job, const struct input *input)
{
    char *path = spool_of(job, input);
    if (job->spool) {
        unlink(path);
        fclose(job->spool);
    }
    job->spool = NULL;
    free(path);
}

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
static rill_status begin_piece(struct job *job, const struct piece *piece, const char *path,
                               int64_t row_bytes)
{
    const struct input *input = &job->inputs[piece->input];
    struct header header = header_of(job, input, row_bytes);
    off_t offset = piece->start ? offset_of(job, piece->start, row_bytes) : 0;
    struct stat facts;
    if (!job->spool && open_spool(job, path))
        return RILL_ERR_IO;
    if (offset && (row_bytes_in(job->spool, job, input) != row_bytes ||
                   fstat(fileno(job->spool), &facts) || facts.st_size < offset))
        return rill_fail(RILL_ERR_INVALID, "its results do not match those of the rows before");
    bool failed = ftruncate(fileno(job->spool), offset) ||
                  (!offset && fwrite(&header, sizeof header, 1, job->spool) != 1);
    return failed ? fail_on(path, "write") : RILL_OK;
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

/* ---- From there to the output ---- */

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

static rill_status gather(rill_scope *s, struct gathering *it, rill_named_tensor results[])
{
    for (size_t i = 0; i < it->last->n; i++) {
        rill_dims dims = {0};
        rill_dims_append(&dims, rill_shape_of(results[i].tensor));
        dims.at[0] = it->last->stop;
        results[i].tensor = rill_empty(s, rill_dtype_of(results[i].tensor), rill_dims_shape(&dims));
    }
    char *output = output_of(it->job, &it->job->inputs[it->last->input]);
    rill_status status =
        rill_save_all(output, results, it->last->n, RILL_SAVE_OPTIONS(.fill = fill, .context = it));
    free(output);
    return status;
}

rill_status spool_add(struct job *job, rill_scope *s, const struct piece *piece,
                      rill_named_tensor results[])
{
    const struct input *input = &job->inputs[piece->input];
    int64_t row_bytes = 0;
    for (size_t i = 0; i < piece->n; i++) {
        rill_tensor *t = piece->tensors[i];
        if (rill_dim(t, 0) != piece->stop - piece->start || rill_dtype_of(t) == RILL_STRING)
            return rill_fail(RILL_ERR_INVALID,
                             "output \"%s\" does not have a row of numbers for each of the inputs'",
                             results[i].name);
        row_bytes += bytes_of_row(t);
    }
    char *path = spool_of(job, input);
    rill_status status = begin_piece(job, piece, path, row_bytes);
    status = status ? status : append(job->spool, path, piece);
    if (!status && piece->stop == input->rows &&
        !(status = gather(s, &(struct gathering){job, piece, path, row_bytes}, results)))
        spool_discard(job, input);
    free(path);
    return status;
}
