/* libzip lists the members while the file is being opened. It keeps a position and serves one
 * thread, so loads do without it. */
#include "formats/npz.h"

rill_status fail_zip(zip_error_t *error)
{
    const char *text = zip_error_strerror(error);
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: return rill_fail(RILL_ERR_MEMORY, "out of memory for the ZIP archive");
    case ZIP_ER_NOZIP:
        return rill_fail(RILL_ERR_FORMAT, "it is truncated, or is no ZIP: it has no directory");
    case ZIP_ER_NOPASSWD:
    case ZIP_ER_ENCRNOTSUPP: return rill_fail(RILL_ERR_UNSUPPORTED, "it is encrypted");
    case ZIP_ER_READ:
    case ZIP_ER_WRITE:
    case ZIP_ER_TELL: return rill_fail(RILL_ERR_IO, "%s", text);
    default: return rill_fail(RILL_ERR_FORMAT, "the ZIP archive is damaged: %s", text);
    }
}

/* ---- The file, as libzip sees it ---- */

struct listing {
    zip_t *zip;
    struct stream stream;
    uint64_t first_read; /* where libzip has read since this was set to UINT64_MAX */
    uint64_t headers;    /* the bytes of all members' */
    zip_error_t error;
    struct failure *failure; /* ours, which says more than libzip's */
};

static zip_int64_t read_for_zip(struct listing *listing, void *out, uint64_t bytes)
{
    struct stream *stream = &listing->stream;
    listing->first_read = MIN(listing->first_read, stream->at);
    bytes = MIN(bytes, stream->end - stream->at);
    if (!stream_read(stream, out, bytes, "the archive"))
        return (zip_int64_t)bytes;
    if (!listing->failure)
        listing->failure = failure_from_last_error();
    zip_error_set(&listing->error, ZIP_ER_INTERNAL, 0);
    return -1;
}

static zip_int64_t seek_for_zip(struct listing *listing, void *request, uint64_t length)
{
    struct stream *stream = &listing->stream;
    zip_int64_t to =
        zip_source_seek_compute_offset(stream->at, stream->end, request, length, &listing->error);
    if (to >= 0)
        stream->at = (uint64_t)to;
    return MIN(to, 0);
}

static zip_int64_t describe_for_zip(const struct listing *listing, zip_stat_t *facts)
{
    zip_stat_init(facts);
    facts->valid = ZIP_STAT_SIZE;
    facts->size = listing->stream.end;
    return sizeof *facts;
}

static zip_int64_t serve_file(void *context, void *data, zip_uint64_t length,
                              zip_source_cmd_t command)
{
    struct listing *listing = context;
    switch (command) {
    case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
    case ZIP_SOURCE_STAT: return describe_for_zip(listing, data);
    case ZIP_SOURCE_READ: return read_for_zip(listing, data, length);
    case ZIP_SOURCE_SEEK: return seek_for_zip(listing, data, length);
    case ZIP_SOURCE_TELL: return (zip_int64_t)listing->stream.at;
    case ZIP_SOURCE_ERROR: return zip_error_to_data(&listing->error, data, length);
    default: return 0;
    }
}

static rill_status fail_listing(const struct listing *listing, zip_error_t *error)
{
    return listing->failure ? failure_report(listing->failure) : fail_zip(error);
}

/* libzip has no call that says where a member's data are, but it goes there for their first byte.
 */
static rill_status locate(struct listing *listing, const zip_stat_t *facts, struct packing *packing)
{
    zip_file_t *member = zip_fopen_index(listing->zip, facts->index, ZIP_FL_COMPRESSED);
    if (!member)
        return fail_listing(listing, zip_get_error(listing->zip));
    listing->first_read = UINT64_MAX;
    rill_status status = zip_fread(member, &(char){0}, 1) < 0
                             ? fail_listing(listing, zip_file_get_error(member))
                             : RILL_OK;
    zip_fclose(member);
    *packing = (struct packing){MIN(listing->first_read, listing->stream.end), facts->comp_size,
                                facts->crc, facts->comp_method == ZIP_CM_DEFLATE};
    return status;
}

/* ---- Listing ---- */

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcasecmp(text + strlen(text) - strlen(end), end);
}

/* What zipping a folder by hand adds. */
static bool is_litter(const char *name)
{
    return ends_with(name, "/") || ends_with(name, ".DS_Store") || !strncmp(name, "._", 2) ||
           strstr(name, "/._");
}

static rill_status check_packing(const rill_file *file, const zip_stat_t *facts)
{
    enum { DEFLATE_BEST_RATIO = 1032 };
    if (facts->comp_method != ZIP_CM_STORE && facts->comp_method != ZIP_CM_DEFLATE)
        return rill_fail(RILL_ERR_UNSUPPORTED, "its ZIP method, %u, is neither stored nor deflated",
                         facts->comp_method);
    if (facts->comp_size > file->source.size ||
        facts->size > times(facts->comp_size, facts->comp_method ? DEFLATE_BEST_RATIO : 1))
        return rill_fail(RILL_ERR_FORMAT, "it claims %" PRIu64 " bytes, which the file cannot hold",
                         facts->size);
    return RILL_OK;
}

static rill_status read_header(rill_file *file, struct listing *listing, struct member *member,
                               const zip_stat_t *facts)
{
    rill_status status = check_packing(file, facts);
    if (status || (status = locate(listing, facts, &member->packing)))
        return status;
    struct zip_reader reader;
    if (!(status = zip_reader_open(&reader, &file->source, member->packing, facts->size)))
        status = npy_read_header(file, &reader.stream, member, &listing->headers);
    zip_reader_close(&reader);
    if (!status && member->entry.dtype && member->offset + member->bytes != facts->size)
        return rill_fail(RILL_ERR_FORMAT, "%" PRIu64 " trailing bytes follow its data",
                         facts->size - member->offset - member->bytes);
    return status;
}

static rill_status list_member(rill_file *file, struct listing *listing, uint64_t index)
{
    zip_stat_t facts;
    if (zip_stat_index(listing->zip, index, ZIP_FL_ENC_RAW, &facts))
        return fail_listing(listing, zip_get_error(listing->zip));
    if (ends_with(facts.name, "/data.pkl"))
        return rill_fail(RILL_ERR_UNSUPPORTED, "it is a PyTorch file, whose pickle Rill never "
                                               "runs; save it as safetensors");
    struct member *member = file_add(file, facts.name);
    if (!member)
        return RILL_ERR_MEMORY;
    bool has_suffix = ends_with(facts.name, MEMBER_SUFFIX);
    if (has_suffix)
        ((char *)member->entry.name)[strlen(facts.name) - strlen(MEMBER_SUFFIX)] = '\0';
    rill_status status = read_header(file, listing, member, &facts);
    bool is_foreign = status == RILL_ERR_FORMAT && !member->entry.shape.dims &&
                      (!has_suffix || is_litter(facts.name));
    if (!is_foreign)
        return status ? fail_in_tensor(member->entry.name) : RILL_OK;
    if (is_litter(facts.name)) {
        free((void *)file->members[--file->count].entry.name);
        return RILL_OK;
    }
    rill_fail(RILL_ERR_UNSUPPORTED, "this member of the ZIP archive is no npy file");
    return member_refuse(member);
}

static rill_status list_members(rill_file *file, struct listing *listing)
{
    uint64_t count = (uint64_t)zip_get_num_entries(listing->zip, 0);
    rill_status status = CHECK_LIMIT(&file->options, max_members, count, "the number of members");
    for (uint64_t i = 0; !status && i < count; i++)
        status = list_member(file, listing, i);
    return status;
}

static rill_status open_npz(rill_file *file)
{
    if (!file->source.size)
        return rill_fail(RILL_ERR_FORMAT, "it is empty");
    struct listing listing = {.stream = source_stream(&file->source, 0)};
    zip_error_t error;
    zip_error_init(&error);
    zip_error_init(&listing.error);
    zip_source_t *source = zip_source_function_create(serve_file, &listing, &error);
    listing.zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    rill_status status =
        listing.zip ? list_members(file, &listing) : fail_listing(&listing, &error);
    if (listing.zip)
        zip_discard(listing.zip);
    else
        zip_source_free(source);
    failure_release(listing.failure);
    zip_error_fini(&error);
    return status;
}

/* ---- Loading ---- */

static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    struct zip_reader reader;
    char *header = NULL;
    rill_tensor *t = NULL;
    if (!zip_reader_open(&reader, &file->source, member->packing, member->offset + member->bytes) &&
        (header = stream_take(&reader.stream, member->offset, "the header")))
        t = npy_read_data(s, &reader.stream, member);
    free(header);
    zip_reader_close(&reader);
    return t;
}

const struct format npz_format = {
    .name = "npz",
    .extension = ".npz",
    .has_names = true,
    .has_compression = true,
    .holds = npy_holds,
    .open = open_npz,
    .load = load,
    .write = npz_write,
};
