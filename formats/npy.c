/* The data of an npy file. */
#include "formats/npy.h"

#include "formats/common/recode.h"

/* ---- Reading ---- */

static void swap(void *values, size_t bytes, size_t width)
{
    uint16_t *shorts = values;
    uint32_t *words = values;
    uint64_t *longs = values;
    for (size_t i = 0; width == 2 && i < bytes / 2; i++)
        shorts[i] = __builtin_bswap16(shorts[i]);
    for (size_t i = 0; width == 4 && i < bytes / 4; i++)
        words[i] = __builtin_bswap32(words[i]);
    for (size_t i = 0; width == 8 && i < bytes / 8; i++)
        longs[i] = __builtin_bswap64(longs[i]);
}

struct filling {
    struct stream *stream;
    size_t swap_width;
};

static rill_status fill(void *values, size_t bytes, void *context)
{
    const struct filling *filling = context;
    rill_status status = stream_read(filling->stream, values, bytes, "the data");
    if (!status)
        swap(values, bytes, filling->swap_width);
    return status;
}

/* NumPy pads with NUL characters. UTF-8 is never longer than UTF-32, so it takes its place. */
static rill_status cut_strings(rill_string strings[], size_t count, char *cells,
                               const struct member *member)
{
    size_t width = member->bytes / MAX(count, 1), step = member->characters;
    struct recoder recoder = {0};
    rill_status status = RILL_OK;
    for (size_t i = 0; !status && i < count; i++) {
        char *cell = cells + i * width;
        size_t length = width;
        while (length && !cell[length - 1])
            length--;
        strings[i] = (rill_string){cell, ROUND_UP(length, step)};
        if (step == 1)
            continue;
        status = recode(&recoder, member->is_swapped ? "UTF-32BE" : "UTF-32LE", &strings[i]);
        if (!status)
            strings[i].bytes = memcpy(cell, strings[i].bytes, strings[i].length);
    }
    recoder_close(&recoder);
    return status;
}

static rill_tensor *read_strings(rill_scope *s, struct stream *stream, const struct member *member,
                                 rill_shape shape)
{
    size_t count = (size_t)shape_count(shape);
    char *cells = stream_take(stream, member->bytes, "the data");
    rill_string *strings = cells ? alloc_zeroed(count, sizeof *strings, "strings") : NULL;
    rill_tensor *t = strings && !cut_strings(strings, count, cells, member)
                         ? rill_from(s, RILL_STRING, shape, strings, count * sizeof *strings)
                         : NULL;
    free(strings);
    free(cells);
    return t;
}

/* Fortran order is row-major order with the axes reversed, so the result is a view. */
static rill_tensor *read_data(rill_scope *s, struct stream *stream, const struct member *member,
                              const struct source *mappable)
{
    rill_dtype dtype = member->entry.dtype;
    size_t rank = member->entry.shape.rank;
    int64_t dims[MAX_RANK], order[MAX_RANK];
    for (size_t i = 0; i < rank; i++) {
        order[i] = (int64_t)(member->is_fortran ? rank - 1 - i : i);
        dims[i] = member->entry.shape.dims[order[i]];
    }
    rill_shape shape = {rank, dims};
    stream->rt = rill_device_runtime(rill_scope_device(s));
    struct filling filling = {stream, member->is_swapped ? dtypes[dtype_real(dtype)].size : 0};
    rill_tensor *t = dtype == RILL_STRING ? read_strings(s, stream, member, shape)
                     : mappable && !member->is_swapped
                         ? source_tensor(s, mappable, member->offset, dtype, shape, member->bytes)
                         : rill_from_callback(s, dtype, shape, fill, &filling);
    return t && member->is_fortran ? rill_permute_dims(s, t, (rill_axes){rank, order}) : t;
}

rill_tensor *npy_read_data(rill_scope *s, struct stream *stream, const struct member *member)
{
    return read_data(s, stream, member, NULL);
}

static rill_status open_npy(rill_file *file)
{
    struct stream stream = source_stream(&file->source, 0);
    struct member *member = file_add(file, NULL);
    rill_status status =
        member ? npy_read_header(file, &stream, member, &(uint64_t){0}) : RILL_ERR_MEMORY;
    if (status || !member->entry.dtype)
        return status;
    char next[sizeof NPY_MAGIC] = "";
    stream.at += member->bytes;
    status = stream_read(&stream, next, MIN(sizeof next - 1, stream.end - stream.at), "the end");
    return status || strcmp(next, NPY_MAGIC) != 0
               ? status
               : rill_fail(RILL_ERR_UNSUPPORTED,
                           "it has several arrays, one after another; save them as npz");
}

static rill_tensor *load_npy(rill_scope *s, rill_file *file, const struct member *member)
{
    struct stream stream = source_stream(&file->source, member->offset);
    return read_data(s, &stream, member, &file->source);
}

/* ---- Writing ---- */

static rill_status measure_strings(struct npy_image *image)
{
    const rill_string *strings = image->values.at;
    image->width = 1;
    for (size_t i = 0; i < image->values.count; i++) {
        if (strings[i].length && !strings[i].bytes[strings[i].length - 1])
            return rill_fail(RILL_ERR_UNSUPPORTED, "string %zu ends in a NUL, which npy would lose",
                             i);
        image->width = MAX(image->width, strings[i].length);
    }
    return RILL_OK;
}

rill_status npy_image_open(struct npy_image *image, rill_tensor *t)
{
    rill_dtype dtype = rill_dtype_of(t);
    image->width = dtypes[dtype].size;
    image->has_strings = dtype == RILL_STRING;
    rill_status status = values_get(&image->values, t);
    if (status || (image->has_strings && (status = measure_strings(image))))
        return status;
    image->header_length = npy_make_header(image->header, dtype, rill_shape_of(t), image->width);
    image->size = image->header_length + MIN(times(image->values.count, image->width), INT64_MAX);
    return RILL_OK;
}

void npy_image_close(struct npy_image *image)
{
    values_release(&image->values);
}

rill_string npy_image_at(const struct npy_image *image, uint64_t offset)
{
    static const char zeros[1024];
    if (offset < image->header_length)
        return (rill_string){image->header + offset, image->header_length - offset};
    uint64_t at = offset - image->header_length;
    if (!image->has_strings)
        return (rill_string){(const char *)image->values.at + at, image->size - offset};
    rill_string string = ((const rill_string *)image->values.at)[at / image->width];
    at %= image->width;
    return at < string.length ? (rill_string){string.bytes + at, string.length - at}
                              : (rill_string){zeros, MIN(image->width - at, sizeof zeros)};
}

static rill_status write_npy(FILE *out, const struct saving *saving)
{
    struct npy_image image;
    rill_status status = npy_image_open(&image, saving->tensors->tensor);
    for (uint64_t offset = 0; !status && offset < image.size;) {
        rill_string piece = npy_image_at(&image, offset);
        status = put(out, piece.bytes, piece.length);
        offset += piece.length;
    }
    npy_image_close(&image);
    return status;
}

const struct format npy_format = {
    .name = "npy",
    .extension = ".npy",
    .holds = npy_holds,
    .open = open_npy,
    .load = load_npy,
    .write = write_npy,
};
