/* Text in other encodings of Unicode. */
#ifndef FORMATS_COMMON_RECODE_H
#define FORMATS_COMMON_RECODE_H

#include <iconv.h>
#include <rill/objects.h>

/* Starts zeroed, and serves one encoding. */
struct recoder {
    iconv_t converter;
    bool is_open;
    char *room;
    size_t capacity;
};

/* Point `*text` at its UTF-8, which lasts until the recoder's next use. */
rill_status recode(struct recoder *recoder, const char *encoding, rill_string *text);
void recoder_close(struct recoder *recoder);

#endif
