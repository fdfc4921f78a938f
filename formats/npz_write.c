/* libzip pulls each member from one source, and pushes the archive into another. */
#include "formats/npz.h"

#include <errno.h>

struct writing {
    FILE *out;
    const struct saving *saving;
    zip_error_t error;
    struct failure *failure; /* ours, which says more than libzip's */
    struct npy_image image;  /* of the member that is being written */
    uint64_t offset;         /* within that */
    uint64_t headers;        /* the bytes of all members' */
    uint64_t largest;        /* member, once it is decoded */
};

struct part {
    struct writing *writing;
    const rill_named_tensor *named;
    uint64_t size;
};

static zip_int64_t give_up(struct writing *writing)
{
    if (!writing->failure)
        writing->failure = failure_from_last_error();
    zip_error_set(&writing->error, ZIP_ER_INTERNAL, 0);
    return -1;
}

/* ---- Members. A view's row-major copy lasts only while it is written. ---- */

/* With no values. */
static void outline(struct npy_image *image, const rill_tensor *t)
{
    rill_dtype dtype = rill_dtype_of(t);
    image->header_length =
        npy_make_header(image->header, dtype, rill_shape_of(t), dtypes[dtype].size);
    image->size =
        image->header_length + (uint64_t)shape_count(rill_shape_of(t)) * dtypes[dtype].size;
}

static zip_int64_t open_member(const struct part *part)
{
    struct writing *writing = part->writing;
    writing->offset = 0;
    if (writing->saving->options.fill)
        outline(&writing->image, part->named->tensor);
    else if (npy_image_open(&writing->image, part->named->tensor))
        return fail_in_tensor(part->named->name), give_up(writing);
    return 0;
}

static zip_int64_t read_image(const struct part *part, char *out, uint64_t length)
{
    struct writing *writing = part->writing;
    const rill_save_options *options = &writing->saving->options;
    size_t header = writing->image.header_length;
    length = MIN(length, writing->image.size - writing->offset);
    for (uint64_t done = 0, bytes; done < length; done += bytes, writing->offset += bytes) {
        bytes = length - done;
        if (!options->fill || writing->offset < header) {
            rill_string piece = npy_image_at(&writing->image, writing->offset);
            memcpy(out + done, piece.bytes, bytes = MIN(piece.length, bytes));
            continue;
        }
        rill_status status =
            options->fill((size_t)(part->named - writing->saving->tensors),
                          writing->offset - header, out + done, bytes, options->context);
        if (status)
            return rill_fail(status, "%s", rill_last_error()), give_up(writing);
    }
    return (zip_int64_t)length;
}

/* A fixed date makes equal tensors give equal files. It is NumPy's, the first that ZIP can hold. */
static zip_int64_t describe_member(const struct part *part, zip_stat_t *facts)
{
    zip_stat_init(facts);
    facts->valid = ZIP_STAT_SIZE | ZIP_STAT_MTIME;
    facts->size = part->size;
    facts->mtime = mktime(&(struct tm){.tm_year = 80, .tm_mday = 1, .tm_isdst = -1});
    return sizeof *facts;
}

static zip_int64_t serve_member(void *context, void *data, zip_uint64_t length,
                                zip_source_cmd_t command)
{
    const struct part *part = context;
    struct writing *writing = part->writing;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_READABLE;
    case ZIP_SOURCE_STAT: return describe_member(part, data);
    case ZIP_SOURCE_READ: return read_image(part, data, length);
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&writing->error, data, length);
    case ZIP_SOURCE_CLOSE: npy_image_close(&writing->image); return 0;
    case ZIP_SOURCE_OPEN: return open_member(part);
    default: return 0;
    }
}

static rill_status measure(struct part *part)
{
    struct writing *writing = part->writing;
    struct npy_image *image = &writing->image;
    rill_tensor *t = part->named->tensor;
    rill_dtype dtype = rill_dtype_of(t);
    uint64_t bytes = (uint64_t)shape_count(rill_shape_of(t)) * dtypes[dtype].size;
    if (dtype == RILL_STRING && writing->saving->options.fill)
        return rill_fail(RILL_ERR_UNSUPPORTED, "strings cannot come from `fill`");
    if (dtype == RILL_STRING) { /* their width is that of the longest */
        rill_status status = npy_image_open(image, t);
        npy_image_close(image);
        if (status)
            return status;
    } else {
        outline(image, t);
    }
    part->size = image->size;
    writing->largest = MAX(writing->largest, MAX(bytes, image->size - image->header_length));
    return check_loads_back(DEFAULT_HEADER, writing->headers += image->header_length,
                            "the size of the headers");
}

static rill_status add_member(zip_t *zip, struct part *part, bool compress)
{
    enum { ZLIB_DEFAULT = 6 };
    size_t size = strlen(part->named->name) + sizeof MEMBER_SUFFIX;
    if (size > UINT16_MAX)
        return rill_fail(RILL_ERR_LIMIT, "its name is longer than ZIP allows");
    char *name = measure(part) ? NULL : alloc_zeroed(size, 1, "a name");
    if (!name)
        return last_error()->status;
    snprintf(name, size, "%s" MEMBER_SUFFIX, part->named->name);
    zip_source_t *source = zip_source_function(zip, serve_member, part);
    zip_int64_t index = source ? zip_file_add(zip, name, source, ZIP_FL_ENC_UTF_8) : -1;
    free(name);
    if (index < 0)
        zip_source_free(source);
    if (index < 0 && zip_error_code_zip(zip_get_error(zip)) == ZIP_ER_INVAL)
        return rill_fail(RILL_ERR_UNSUPPORTED, "its name is not UTF-8, or has control codes");
    if (index < 0 ||
        zip_set_file_compression(zip, (zip_uint64_t)index, compress ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                 compress ? ZLIB_DEFAULT : 0))
        return fail_zip(zip_get_error(zip));
    return RILL_OK;
}

/* ---- The archive ---- */

/* For a call that gives -1 on failure. */
static zip_int64_t checked(struct writing *writing, zip_int64_t result)
{
    return result < 0 && fail_io("write") ? give_up(writing) : result;
}

static zip_int64_t seek(struct writing *writing, const zip_source_args_seek_t *to)
{
    return checked(writing, fseeko(writing->out, to->offset, to->whence));
}

static zip_int64_t serve_archive(void *context, void *data, zip_uint64_t length,
                                 zip_source_cmd_t command)
{
    struct writing *writing = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_WRITABLE;
    case ZIP_SOURCE_STAT: zip_error_set(&writing->error, ZIP_ER_READ, ENOENT); return -1; /* new */
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&writing->error, data, length);
    case ZIP_SOURCE_WRITE:
        return put(writing->out, data, length) ? give_up(writing) : (zip_int64_t)length;
    case ZIP_SOURCE_SEEK_WRITE: return seek(writing, data);
    case ZIP_SOURCE_TELL_WRITE: return checked(writing, ftello(writing->out));
    default: return 0;
    }
}

/* Takes the archive over. */
static rill_status write_members(zip_t *zip, struct writing *writing, const struct saving *saving)
{
    struct part *parts = alloc_zeroed(saving->n, sizeof *parts, "a list of tensors");
    rill_status status = parts ? RILL_OK : RILL_ERR_MEMORY;
    for (size_t i = 0; !status && i < saving->n; i++) {
        parts[i] = (struct part){writing, &saving->tensors[i]};
        if (add_member(zip, &parts[i], saving->options.compress))
            status = fail_in_tensor(saving->tensors[i].name);
    }
    if (!status && zip_close(zip))
        status = writing->failure ? failure_report(writing->failure) : fail_zip(zip_get_error(zip));
    if (status)
        zip_discard(zip);
    free(parts);
    return status;
}

rill_status npz_write(FILE *out, const struct saving *saving)
{
    static const char empty_archive[22] = "PK\5\6"; /* libzip would write nothing */
    if (!saving->n)
        return put(out, empty_archive, sizeof empty_archive);
    struct writing writing = {out, saving};
    zip_error_t error;
    zip_error_init(&error);
    zip_error_init(&writing.error);
    zip_source_t *source = zip_source_function_create(serve_archive, &writing, &error);
    zip_t *zip = source ? zip_open_from_source(source, ZIP_CREATE | ZIP_TRUNCATE, &error) : NULL;
    rill_status status = zip ? write_members(zip, &writing, saving) : fail_zip(&error);
    if (!zip)
        zip_source_free(source);
    if (!status && saving->options.compress &&
        check_expansion(writing.largest, (uint64_t)ftello(out)))
        status = rill_fail(RILL_ERR_LIMIT, "%s from so small a file; save it without compression",
                           rill_last_error());
    npy_image_close(&writing.image);
    failure_release(writing.failure);
    zip_error_fini(&error);
    return status;
}
