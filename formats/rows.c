/* Reading a tensor a few rows at a time. */
#include "formats/npz.h"

struct rill_rows {
    rill_file *file;
    const struct member *member;
    int64_t next;
    struct stream *stream; /* NULL if its rows do not follow each other in the file */
    rill_tensor *whole;    /* which is then retained here */
    struct stream plain;
    struct zip_reader zip;
};

static rill_status find_stream(rill_rows *rows)
{
    const struct member *member = rows->member;
    const struct format *format = rows->file->format;
    if (member->refusal)
        return rill_fail(RILL_ERR_UNSUPPORTED, "%s", member->refusal);
    if (!member->entry.shape.rank)
        return rill_fail(RILL_ERR_INVALID, "it is a scalar, and has no rows");
    if (format->is_all_header || format == &onnx_tensor_format || member->is_fortran ||
        member->entry.dtype == RILL_STRING)
        return RILL_OK;
    rows->plain = source_stream(&rows->file->source, 0);
    rows->stream = format == &npz_format ? &rows->zip.stream : &rows->plain;
    return format == &npz_format ? zip_reader_open(&rows->zip, &rows->file->source, member->packing,
                                                   member->offset + member->bytes)
                                 : RILL_OK;
}

static void fail_in(const rill_file *file, const struct member *member)
{
    fail_in_tensor(member ? member->entry.name : NULL);
    fail_in_file(file->label);
}

rill_rows *rill_rows_open(rill_file *file, const char *name)
{
    if (!file) {
        fail_null("%s: the file is NULL", __func__);
        return NULL;
    }
    const struct member *member = file_find(file, name);
    rill_rows *rows = member ? alloc_zeroed(1, sizeof *rows, "a file") : NULL;
    if (rows) {
        rows->file = file;
        rows->member = member;
        if (!find_stream(rows))
            return rows;
    }
    rill_rows_close(rows);
    fail_in(file, member);
    return NULL;
}

void rill_rows_close(rill_rows *rows)
{
    if (!rows)
        return;
    zip_reader_close(&rows->zip);
    rill_release(rows->whole);
    free(rows);
}

/* An archive's member is read through, since it may be deflated and has a checksum. */
static rill_status skip_to(rill_rows *rows, uint64_t place)
{
    char passed[16 * KIB];
    struct stream *stream = rows->stream;
    rill_status status = RILL_OK;
    stream->at = stream == &rows->plain ? place : stream->at;
    while (!status && stream->at < place)
        status = stream_read(stream, passed, MIN(place - stream->at, sizeof passed), "the data");
    return status;
}

static rill_tensor *read_piece(rill_scope *s, rill_rows *rows, int64_t start, int64_t stop)
{
    struct member piece = *rows->member;
    rill_dims dims;
    dims_set(&dims, piece.entry.shape);
    uint64_t row_bytes = piece.bytes / (uint64_t)MAX(*dims.at, 1);
    *dims.at = stop - start;
    piece.entry.shape = dims_shape(&dims);
    if (CHECK_LIMIT(&rows->file->options, max_bytes, row_bytes * (uint64_t)*dims.at,
                    "its size in bytes") ||
        skip_to(rows, piece.offset + (uint64_t)start * row_bytes))
        return NULL;
    return npy_read_data(s, rows->stream, &piece);
}

rill_tensor *rill_rows_read(rill_scope *s, rill_rows *rows, int64_t start, int64_t stop)
{
    if (!rows || !s) {
        rill_status status = fail_null("%s: the scope or the reader is NULL", __func__);
        return rill_error(s, status, "%s", rill_last_error());
    }
    const rill_tensor_info *entry = &rows->member->entry;
    rill_tensor *t = NULL;
    if (start < rows->next || stop < start || stop > *entry->shape.dims) {
        rill_fail(RILL_ERR_INVALID,
                  "rows %" PRId64 " to %" PRId64 " are not among those left, %" PRId64
                  " to %" PRId64,
                  start, stop, rows->next, *entry->shape.dims);
    } else if (!rows->stream) {
        rows->whole =
            rows->whole ? rows->whole : rill_retain(rill_file_load(s, rows->file, entry->name));
        rows->next = stop;
        return rill_narrow(s, rows->whole, 0, start, stop);
    } else {
        t = read_piece(s, rows, start, stop);
        rows->next = t && !rill_status_of(t) ? stop : INT64_MAX; /* the stream may be anywhere */
    }
    if (t && !rill_status_of(t))
        return t;
    fail_in(rows->file, rows->member);
    return rill_error(s, last_error()->status, "%s", rill_last_error());
}
