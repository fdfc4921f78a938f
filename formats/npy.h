/* One array in NumPy's format, which is a file of its own or a member of an npz. */
#ifndef FORMATS_NPY_H
#define FORMATS_NPY_H

#include "formats/common/format.h"

#define NPY_MAGIC "\x93NUMPY"

bool npy_holds(rill_dtype dtype);

/* Fill in the member, and leave the stream at its data. `*headers` sums the file's header bytes. */
rill_status npy_read_header(const rill_file *file, struct stream *stream, struct member *member,
                            uint64_t *headers);

/* The member's tensor, from a stream that is at its data. */
rill_tensor *npy_read_data(rill_scope *s, struct stream *stream, const struct member *member);

enum { NPY_HEADER_ROOM = 256 + MAX_RANK * sizeof "-9223372036854775808," };

/* `width` is the bytes of each element. Returns the header's length. */
size_t npy_make_header(char header[NPY_HEADER_ROOM], rill_dtype dtype, rill_shape shape,
                       size_t width);

/* The bytes of a tensor's file, which are made as they are read. Close it even on failure. */
struct npy_image {
    char header[NPY_HEADER_ROOM];
    size_t header_length, width;
    uint64_t size;
    struct values values;
    bool has_strings;
};

rill_status npy_image_open(struct npy_image *image, rill_tensor *t);
void npy_image_close(struct npy_image *image);

/* The bytes that start at `offset`, as far as they lie together. */
rill_string npy_image_at(const struct npy_image *image, uint64_t offset);

#endif
