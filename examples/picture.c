#include "picture.h"

#include <errno.h>
#include <jerror.h>
#include <jpeglib.h>
#include <libexif/exif-data.h>
#include <png.h>
#include <setjmp.h>
#include <string.h>

/* A small file can claim any size, and so can ask for any amount of memory. */
static rill_tensor *decoded(rill_scope *s, int64_t height, int64_t width, int64_t colours,
                            rill_fill_fn *fill, void *decoder)
{
    enum { MOST_PIXELS = 1 << 28, MOST_RATIO = 1000 };
    if (height * width > MOST_PIXELS || height > MOST_RATIO * width || width > MOST_RATIO * height)
        return rill_error(s, RILL_ERR_LIMIT,
                          "it has over 2^28 pixels, or is 1,000 times as long as it is wide");
    rill_tensor *pixels =
        rill_from_callback(s, RILL_UINT8, RILL_SHAPE(height, width, colours), fill, decoder);
    return rill_permute_dims(s, pixels, RILL_AXES(2, 0, 1));
}

/* ---- PNG ---- */

static rill_status fill_from_png(void *pixels, size_t bytes, void *decoder)
{
    png_image *png = decoder;
    (void)bytes;
    return png_image_finish_read(png, NULL, pixels, 0, NULL)
               ? RILL_OK
               : rill_fail(RILL_ERR_FORMAT, "%s", png->message);
}

static rill_tensor *read_png(rill_scope *s, FILE *file)
{
    png_image png = {.version = PNG_IMAGE_VERSION};
    if (!png_image_begin_read_from_stdio(&png, file))
        return rill_error(s, RILL_ERR_FORMAT, "it is no JPEG or PNG file: %s", png.message);
    png.format = PNG_FORMAT_RGBA;
    png.flags |= PNG_IMAGE_FLAG_16BIT_sRGB;
    rill_tensor *picture = decoded(s, png.height, png.width, 4, fill_from_png, &png);
    png_image_free(&png);
    return rill_narrow(s, picture, 0, 0, 3);
}

/* ---- JPEG, whose library reports an error by not returning ---- */

struct jpeg {
    struct jpeg_decompress_struct decoder;
    struct jpeg_error_mgr errors;
    jmp_buf on_error;
};

static void give_up(j_common_ptr decoder)
{
    char message[JMSG_LENGTH_MAX];
    decoder->err->format_message(decoder, message);
    rill_fail(RILL_ERR_FORMAT, "%s", message);
    longjmp(((struct jpeg *)decoder)->on_error, 1);
}

/* It would only warn of a file that is cut short, and make up the rest. */
static void on_message(j_common_ptr decoder, int level)
{
    if (level < 0 && decoder->err->msg_code == JWRN_JPEG_EOF)
        give_up(decoder);
}

static rill_status start_jpeg(struct jpeg *it, FILE *file)
{
    it->decoder.err = jpeg_std_error(&it->errors);
    it->errors.error_exit = give_up;
    it->errors.emit_message = on_message;
    if (setjmp(it->on_error))
        return RILL_ERR_FORMAT;
    jpeg_create_decompress(&it->decoder);
    jpeg_stdio_src(&it->decoder, file);
    jpeg_read_header(&it->decoder, TRUE);
    it->decoder.out_color_space = it->decoder.num_components == 4 ? JCS_CMYK : JCS_RGB;
    jpeg_calc_output_dimensions(&it->decoder);
    return RILL_OK;
}

static rill_status fill_from_jpeg(void *pixels, size_t bytes, void *context)
{
    struct jpeg *it = context;
    if (setjmp(it->on_error))
        return RILL_ERR_FORMAT;
    jpeg_start_decompress(&it->decoder);
    for (size_t row, rows = it->decoder.output_height; (row = it->decoder.output_scanline) < rows;)
        jpeg_read_scanlines(&it->decoder, &(JSAMPROW){(JSAMPROW)pixels + row * (bytes / rows)}, 1);
    return RILL_OK;
}

/* A camera stores the pixels as its sensor had them, and notes how it was held. */
static rill_tensor *upright(rill_scope *s, rill_tensor *picture, const char *path)
{
    ExifData *notes = exif_data_new_from_file(path);
    const ExifEntry *entry =
        notes ? exif_content_get_entry(notes->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : NULL;
    int turn = entry && entry->size >= 2
                   ? exif_get_short(entry->data, exif_data_get_byte_order(notes))
                   : 1;
    exif_data_unref(notes);
    picture = turn >= 5 && turn <= 8 ? rill_matrix_transpose(s, picture) : picture;
    picture = turn == 2 || turn == 3 || turn == 6 || turn == 7 ? rill_flip(s, picture, RILL_AXES(2))
                                                               : picture;
    return turn == 3 || turn == 4 || turn == 7 || turn == 8 ? rill_flip(s, picture, RILL_AXES(1))
                                                            : picture;
}

/* Inks are stored inverted, so each colour is its ink's value times black's. */
static rill_tensor *from_inks(rill_scope *s, rill_tensor *inks)
{
    inks = rill_astype(s, inks, RILL_UINT16);
    rill_tensor *product =
        rill_multiply(s, rill_narrow(s, inks, 0, 0, 3), rill_narrow(s, inks, 0, 3, 4));
    return rill_astype(s, rill_floor_divide(s, product, rill_scalar(s, 255)), RILL_UINT8);
}

static rill_tensor *read_jpeg(rill_scope *s, FILE *file)
{
    struct jpeg it = {0};
    rill_tensor *picture = start_jpeg(&it, file)
                               ? rill_error(s, RILL_ERR_FORMAT, "%s", rill_last_error())
                               : decoded(s, it.decoder.output_height, it.decoder.output_width,
                                         it.decoder.output_components, fill_from_jpeg, &it);
    jpeg_destroy_decompress(&it.decoder);
    return it.decoder.output_components == 4 ? from_inks(s, picture) : picture;
}

/* By its first byte, since a name is often wrong. */
rill_tensor *picture_read(rill_scope *s, const char *path)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return rill_error(s, RILL_ERR_IO, "cannot open it: %s", strerror(errno));
    rill_tensor *picture =
        ungetc(getc(file), file) == 0xff ? upright(s, read_jpeg(s, file), path) : read_png(s, file);
    fclose(file);
    return picture;
}
