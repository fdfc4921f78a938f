/* What a format implements, and what it is given. Its messages give only the cause: the file's and
 * the tensor's names are added, and the whole made safe to print, on the way out.
 *
 * The formats are the files in formats/. This folder has the public calls, and the helpers. */
#ifndef FORMATS_COMMON_FORMAT_H
#define FORMATS_COMMON_FORMAT_H

#include "base/alloc.h"
#include "base/dtype.h"
#include "base/shape.h"
#include "base/status.h"
#include "base/util.h"
#include "formats/common/stream.h"

#include <inttypes.h>
#include <rill/rill.h>
#include <stdio.h>
#include <string.h>

/* The readers' default limits. A writer refuses what would not load within them. */
enum { MOST_NESTING = 100, DEFAULT_MEMBERS = 1 << 20, DEFAULT_EXPANSION = 32 };
#define DEFAULT_HEADER (128 * MIB)
#define DEFAULT_BYTES (4096 * MIB)

/* Where a member of an archive is, and how it is stored. */
struct packing {
    uint64_t offset, bytes;
    uint32_t crc; /* of what it unpacks to */
    bool is_deflated;
};

struct member {
    rill_tensor_info entry; /* owns its name and sizes */
    char *refusal;          /* why it has no dtype */
    uint64_t offset;        /* of its data */
    uint64_t bytes;         /* that are stored */
    struct packing packing;
    size_t characters; /* the bytes of each in a string: 1 or 4 */
    bool is_swapped, is_fortran;
};

struct rill_file {
    char *label;
    struct source source;
    rill_file_options options; /* with the defaults filled in */
    const struct format *format;
    void *state; /* the format's */
    struct member *members, **by_name;
    size_t count, capacity;
    rill_metadata *metadata;
    size_t n_metadata;
};

/* Names are given and distinct, tensors are sound, and their number suits the format. */
struct saving {
    const rill_named_tensor *tensors;
    size_t n;
    rill_save_options options;
};

struct format {
    const char *name, *extension;
    bool has_names, has_metadata, has_compression, has_typed_fields;
    bool is_all_header; /* its values are parsed with the rest, so max_header grows with the file */
    bool (*holds)(rill_dtype dtype);
    rill_status (*open)(rill_file *file);
    /* Gives a tensor that may carry an error, or NULL after setting the message. */
    rill_tensor *(*load)(rill_scope *s, rill_file *file, const struct member *member);
    void (*close)(void *state); /* optional; its state is not NULL */
    rill_status (*write)(FILE *out, const struct saving *saving);
};

extern const struct format npy_format, npz_format, safetensors_format, proto_format, json_format;

/* ONNX has a TensorProto of its own, with the same extension as TensorFlow's. It is only read. */
extern const struct format onnx_tensor_format;
bool is_onnx_tensor(const struct source *source);

/* ---- Choosing one. These give NULL on failure. `path` may be NULL. ---- */

const struct format *format_to_read(size_t number, const struct source *source, const char *path);
const struct format *format_to_write(size_t number, const char *path);

/* ---- For readers ---- */

/* A new member, valid until the next is added. `name` is copied, and may be NULL. */
struct member *file_add(rill_file *file, const char *name);

/* Checks the shape, and copies it. */
rill_status member_set_shape(const rill_file *file, struct member *member, rill_shape shape);

/* Lists the member with no dtype. The last message is the reason. */
rill_status member_refuse(struct member *member);

/* RILL_ERR_LIMIT, naming the option, if there is more than it allows. */
#define CHECK_LIMIT(options, option, amount, what) \
    check_limit((options)->option, #option, amount, what)
rill_status check_limit(size_t most, const char *option, uint64_t amount, const char *what);

/* It stops at UINT64_MAX. */
static inline uint64_t times(uint64_t a, uint64_t b)
{
    uint64_t product;
    return __builtin_mul_overflow(a, b, &product) ? UINT64_MAX : product;
}

/* NULL, with a message, if it has none by that name; a NULL name means the only one. */
const struct member *file_find(const rill_file *file, const char *name);

/* ---- For writers ---- */

/* RILL_ERR_LIMIT if there is more than a reader takes by default. */
rill_status check_loads_back(uint64_t most, uint64_t amount, const char *what);

/* The same for the bytes that a tensor takes once it is decoded. */
rill_status check_expansion(uint64_t decoded, uint64_t file_size);

/* A tensor's row-major elements on the host. Bools are 0 or 1, and int4's unused bits 0. */
struct values {
    const void *at;
    size_t count, bytes;
    rill_data *data;
    void *copy;
};

/* Release them even on failure. */
rill_status values_get(struct values *values, rill_tensor *t);
void values_release(struct values *values);

rill_status scope_use_cpu(rill_scope *s);

/* A new scope on the CPU of the tensor's runtime. NULL on failure. */
rill_scope *host_scope_for(const rill_tensor *t);

rill_status put(FILE *out, const void *bytes, size_t size);

/* ---- Messages ---- */

/* Put the tensor's name, if it has one, before the last message. */
rill_status fail_in_tensor(const char *name);

/* Put the file's name before the last message, and escape what a terminal would obey. */
rill_status fail_in_file(const char *label);

#endif
