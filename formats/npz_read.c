/* libzip lists and unpacks the members, and npy.h reads each. */
#include "formats/npz.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <unistd.h>

/* libzip serves one thread at a time. The lock is held only within it, and never across a call of
 * Rill's, which could run a task that reads this file too. */
struct archive {
    zip_t *zip;
    pthread_mutex_t lock;
};

rill_status fail_zip(zip_error_t *error)
{
    const char *text = zip_error_strerror(error);
    switch (zip_error_code_zip(error)) {
    case ZIP_ER_MEMORY: return rill_fail(RILL_ERR_MEMORY, "out of memory for the ZIP archive");
    case ZIP_ER_CRC: return rill_fail(RILL_ERR_FORMAT, "its CRC checksum does not match its data");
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

/* ---- A member as a stream ---- */

struct reading {
    struct archive *archive;
    zip_file_t *member;
};

/* libzip checks the CRC only on meeting the end, so the read that should reach it looks further. */
static rill_status read_member(struct stream *stream, void *out, size_t bytes, const char *what)
{
    const struct reading *reading = stream->origin;
    pthread_mutex_lock(&reading->archive->lock);
    zip_int64_t got = 1, more = 0;
    size_t done = 0;
    for (; done < bytes && got > 0; done += (size_t)MAX(got, 0))
        got = zip_fread(reading->member, (char *)out + done, MIN(bytes - done, 1024 * MIB));
    if (done == bytes && stream->at + bytes == stream->end)
        more = zip_fread(reading->member, &(char){0}, 1);
    rill_status status =
        got < 0 || more < 0 ? fail_zip(zip_file_get_error(reading->member))
        : done < bytes || more
            ? rill_fail(RILL_ERR_FORMAT, "its size in the ZIP directory does not match %s", what)
            : RILL_OK;
    pthread_mutex_unlock(&reading->archive->lock);
    return status;
}

/* End the reading even on failure. */
static rill_status start_reading(struct reading *reading, struct stream *stream, uint64_t index,
                                 uint64_t size)
{
    *stream = (struct stream){read_member, reading, 0, size};
    pthread_mutex_lock(&reading->archive->lock);
    reading->member = zip_fopen_index(reading->archive->zip, index, 0);
    rill_status status = reading->member ? RILL_OK : fail_zip(zip_get_error(reading->archive->zip));
    pthread_mutex_unlock(&reading->archive->lock);
    return status;
}

static void end_reading(struct reading *reading)
{
    pthread_mutex_lock(&reading->archive->lock);
    if (reading->member)
        zip_fclose(reading->member);
    pthread_mutex_unlock(&reading->archive->lock);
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

static rill_status read_header(rill_file *file, struct member *member, const zip_stat_t *facts,
                               uint64_t *headers)
{
    struct reading reading = {file->state};
    struct stream stream;
    rill_status status = check_packing(file, facts);
    if (!status && !(status = start_reading(&reading, &stream, facts->index, facts->size)))
        status = npy_read_header(file, &stream, member, headers);
    end_reading(&reading);
    if (!status && member->entry.dtype && member->offset + member->bytes != facts->size)
        return rill_fail(RILL_ERR_FORMAT, "%" PRIu64 " trailing bytes follow its data",
                         facts->size - member->offset - member->bytes);
    return status;
}

static rill_status list_member(rill_file *file, uint64_t index, uint64_t *headers)
{
    zip_t *zip = ((struct archive *)file->state)->zip;
    zip_stat_t facts;
    if (zip_stat_index(zip, index, ZIP_FL_ENC_RAW, &facts))
        return fail_zip(zip_get_error(zip));
    if (ends_with(facts.name, "/data.pkl"))
        return rill_fail(RILL_ERR_UNSUPPORTED, "it is a PyTorch file, whose pickle Rill never "
                                               "runs; save it as safetensors");
    struct member *member = file_add(file, facts.name);
    if (!member)
        return RILL_ERR_MEMORY;
    member->index = index;
    bool has_suffix = ends_with(facts.name, MEMBER_SUFFIX);
    if (has_suffix)
        ((char *)member->entry.name)[strlen(facts.name) - strlen(MEMBER_SUFFIX)] = '\0';
    rill_status status = read_header(file, member, &facts, headers);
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

static zip_source_t *zip_source_of(const struct source *source, zip_error_t *error)
{
    if (source->descriptor < 0)
        return zip_source_buffer_create(source->memory, source->size, 0, error);
    int descriptor = fcntl(source->descriptor, F_DUPFD_CLOEXEC, 0);
    FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "r");
    zip_source_t *result = stream ? zip_source_filep_create(stream, 0, -1, error) : NULL;
    if (!stream)
        zip_error_set(error, ZIP_ER_READ, errno);
    if (!result && descriptor >= 0)
        stream ? fclose(stream) : close(descriptor);
    return result;
}

static rill_status open_zip(rill_file *file)
{
    struct archive *archive = file->state = alloc_zeroed(1, sizeof *archive, "an archive");
    if (!archive)
        return RILL_ERR_MEMORY;
    pthread_mutex_init(&archive->lock, NULL);
    zip_error_t error;
    zip_error_init(&error);
    zip_source_t *source = zip_source_of(&file->source, &error);
    archive->zip = source ? zip_open_from_source(source, ZIP_RDONLY, &error) : NULL;
    rill_status status = archive->zip ? RILL_OK : fail_zip(&error);
    if (!archive->zip)
        zip_source_free(source);
    zip_error_fini(&error);
    return status;
}

static rill_status open_npz(rill_file *file)
{
    rill_status status =
        file->source.size ? open_zip(file) : rill_fail(RILL_ERR_FORMAT, "it is empty");
    if (status)
        return status;
    uint64_t count = (uint64_t)zip_get_num_entries(((struct archive *)file->state)->zip, 0);
    uint64_t headers = 0;
    status = CHECK_LIMIT(&file->options, max_members, count, "the number of members");
    for (uint64_t i = 0; !status && i < count; i++)
        status = list_member(file, i, &headers);
    return status;
}

/* ---- Loading ---- */

static rill_tensor *load(rill_scope *s, rill_file *file, const struct member *member)
{
    struct reading reading = {file->state};
    struct stream stream;
    char *header = NULL;
    rill_tensor *t = NULL;
    if (!start_reading(&reading, &stream, member->index, member->offset + member->bytes) &&
        (header = stream_take(&stream, member->offset, "the header")))
        t = npy_read_data(s, &stream, member);
    free(header);
    end_reading(&reading);
    return t;
}

static void close_npz(void *state)
{
    struct archive *archive = state;
    if (archive->zip)
        zip_discard(archive->zip);
    free(archive);
}

const struct format npz_format = {
    .name = "npz",
    .extension = ".npz",
    .has_names = true,
    .has_compression = true,
    .holds = npy_holds,
    .open = open_npz,
    .load = load,
    .close = close_npz,
    .write = npz_write,
};
