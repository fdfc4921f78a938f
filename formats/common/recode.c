#include "formats/common/recode.h"

#include "base/alloc.h"

#include <errno.h>
#include <string.h>

rill_status recode(struct recoder *recoder, const char *encoding, rill_string *text)
{
    if (!recoder->is_open)
        recoder->is_open = (intptr_t)(recoder->converter = iconv_open("UTF-8", encoding)) != -1;
    if (!recoder->is_open)
        return rill_fail(errno == ENOMEM ? RILL_ERR_MEMORY : RILL_ERR_UNSUPPORTED,
                         "cannot convert from %s: %s", encoding, strerror(errno));
    size_t left = text->length, room = left + left / 2 + 1;
    if (array_reserve(&recoder->room, &recoder->capacity, room, 1, "text"))
        return RILL_ERR_MEMORY;
    char *in = (char *)text->bytes, *out = recoder->room;
    if (iconv(recoder->converter, &in, &left, &out, &room) == SIZE_MAX)
        return rill_fail(RILL_ERR_FORMAT, "it has text that is not valid %s", encoding);
    *text = (rill_string){recoder->room, (size_t)(out - recoder->room)};
    return RILL_OK;
}

void recoder_close(struct recoder *recoder)
{
    if (recoder->is_open)
        iconv_close(recoder->converter);
    free(recoder->room);
}
