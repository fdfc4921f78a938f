/* A member of a ZIP archive as a stream. Each reader has all of its own state, so any number of
 * threads and forked processes may read one archive. */
#include "formats/npz.h"

static rill_status fail_size(const char *what)
{
    return rill_fail(RILL_ERR_FORMAT, "its size in the ZIP directory does not match %s", what);
}

/* Fills the room that `reader->zlib` has for output, unless the data end first. */
static rill_status inflate_some(struct zip_reader *reader)
{
    z_stream *zlib = &reader->zlib;
    while (zlib->avail_out && !reader->has_ended) {
        if (!zlib->avail_in) {
            size_t bytes = MIN(sizeof reader->input, reader->packed.end - reader->packed.at);
            rill_status status = stream_read(&reader->packed, reader->input, bytes, "the data");
            if (status)
                return status;
            zlib->next_in = reader->input;
            zlib->avail_in = (uInt)bytes;
        }
        int result = inflate(zlib, Z_NO_FLUSH);
        reader->has_ended = result == Z_STREAM_END;
        if (result == Z_MEM_ERROR)
            return fail_memory((size_t)1 << MAX_WBITS, "inflating");
        if (result != Z_OK && !reader->has_ended)
            return rill_fail(RILL_ERR_FORMAT, "its deflated data are damaged: %s",
                             zlib->msg ? zlib->msg : "they end too soon");
    }
    return RILL_OK;
}

/* In pieces that are still in the cache for their checksum. */
static rill_status inflate_into(struct zip_reader *reader, Bytef *out, size_t bytes,
                                const char *what)
{
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = MIN(bytes - done, 256 * KIB);
        reader->zlib.next_out = out + done;
        reader->zlib.avail_out = (uInt)piece;
        rill_status status = inflate_some(reader);
        if (status || reader->zlib.avail_out)
            return status ? status : fail_size(what);
        reader->crc = (uint32_t)crc32_z(reader->crc, out + done, piece);
    }
    return RILL_OK;
}

static rill_status check_end(struct zip_reader *reader, const char *what)
{
    bool has_more = reader->packed.at != reader->packed.end;
    if (reader->packing.is_deflated) {
        reader->zlib.next_out = &reader->surplus;
        reader->zlib.avail_out = 1;
        rill_status status = inflate_some(reader);
        if (status)
            return status;
        has_more = !reader->zlib.avail_out;
    }
    return has_more ? fail_size(what)
           : reader->crc != reader->packing.crc
               ? rill_fail(RILL_ERR_FORMAT, "its CRC checksum does not match its data")
               : RILL_OK;
}

static rill_status read_unpacked(struct stream *stream, void *out, size_t bytes, const char *what)
{
    struct zip_reader *reader = stream->origin;
    reader->packed.rt = stream->rt;
    rill_status status = reader->packing.is_deflated
                             ? inflate_into(reader, out, bytes, what)
                             : stream_read(&reader->packed, out, bytes, what);
    return status || stream->at + bytes < stream->end ? status : check_end(reader, what);
}

rill_status zip_reader_open(struct zip_reader *reader, const struct source *source,
                            struct packing packing, uint64_t size)
{
    memset(reader, 0, offsetof(struct zip_reader, input));
    reader->packing = packing;
    reader->stream = (struct stream){read_unpacked, reader, 0, size};
    reader->packed = source_stream(source, packing.offset);
    rill_status status = stream_check(&reader->packed, packing.bytes, "its data");
    if (status)
        return status;
    reader->packed.end = packing.offset + packing.bytes;
    reader->packed.crc = packing.is_deflated ? NULL : &reader->crc;
    return !packing.is_deflated || inflateInit2(&reader->zlib, -MAX_WBITS) == Z_OK
               ? RILL_OK
               : fail_memory(sizeof reader->zlib, "inflating");
}

void zip_reader_close(struct zip_reader *reader)
{
    inflateEnd(&reader->zlib); /* which accepts one that is zeroed */
}
