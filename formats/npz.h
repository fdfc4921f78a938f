/* What the reader and the writer of npz share: it is a ZIP of files called NAME.npy. */
#ifndef FORMATS_NPZ_H
#define FORMATS_NPZ_H

#include "formats/npy.h"

#include <zip.h>
#include <zlib.h>

#define MEMBER_SUFFIX ".npy"

/* libzip's error as a status and a message. */
rill_status fail_zip(zip_error_t *error);

/* `stream` gives the `size` bytes of a member, and the read that reaches their end checks the CRC.
 * Close it even on failure. */
struct zip_reader {
    struct stream stream, packed;
    struct packing packing;
    uint32_t crc;
    bool has_ended;
    z_stream zlib;
    Bytef surplus, input[16 * KIB];
};

rill_status zip_reader_open(struct zip_reader *reader, const struct source *source,
                            struct packing packing, uint64_t size);
void zip_reader_close(struct zip_reader *reader);

rill_status npz_write(FILE *out, const struct saving *saving);

#endif
