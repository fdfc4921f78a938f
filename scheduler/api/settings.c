#include "scheduler/api/settings.h"

#include "base/alloc.h"
#include "base/sized.h"
#include "scheduler/data/allocator.h"
#include "scheduler/tuning.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

ASSERT_NO_TAIL_PADDING(rill_options, keep_affinity);

enum form { TEXT, COUNT, BYTES, SWITCH };

#define FIELD(name) #name, offsetof(rill_options, name)
static const struct setting {
    const char *field;
    size_t offset;
    const char *variable;
    enum form form;
    size_t most;
} table[] = {
    {FIELD(workers), "RILL_WORKERS", COUNT, MAX_WORKERS},
    {FIELD(device), "RILL_DEVICE", TEXT, 0},
    {FIELD(trace), "RILL_TRACE", TEXT, 0},
    {FIELD(memory), "RILL_MEMORY", BYTES, PTRDIFF_MAX},
    {FIELD(device_memory), "RILL_DEVICE_MEMORY", BYTES, PTRDIFF_MAX},
    {FIELD(isa), "RILL_ISA", TEXT, 0},
    {FIELD(plugin_path), "RILL_PLUGIN_PATH", TEXT, 0},
    {FIELD(window), NULL, COUNT, INT32_MAX},
    {FIELD(strict), "RILL_STRICT", SWITCH, 1},
    {FIELD(check), "RILL_CHECK", SWITCH, 1},
    {FIELD(separate_buffers), "RILL_SEPARATE_BUFFERS", SWITCH, 1},
    {FIELD(cache), "RILL_CACHE", TEXT, 0},
    {FIELD(sharers), NULL, COUNT, INT32_MAX},
    {FIELD(keep_affinity), NULL, SWITCH, 1},
};

static const char *const expected[] = {
    [COUNT] = "a whole number from 1",
    [BYTES] = "a size such as 512M or 1.5G",
    [SWITCH] = "0 or 1",
};

/* K, M, G and T are powers of 1024, with or without "B" or "iB". */
static double unit_of(const char **text)
{
    static const char units[] = "KMGT";
    const char *unit = **text ? strchr(units, toupper((unsigned char)**text)) : NULL;
    if (unit)
        *text += strncasecmp(*text + 1, "iB", 2) ? 1 : 2;
    *text += toupper((unsigned char)**text) == 'B';
    return unit ? (double)((size_t)1 << 10 * (unit - units + 1)) : 1;
}

/* By hand, because strtod() follows the program's locale. Negative if `text` is no such number. */
static double number_in(const char *text, enum form form)
{
    static const char blanks[] = " \t\r\n";
    text += strspn(text, blanks);
    if (!isdigit((unsigned char)*text))
        return -1;
    double value = 0, place = 1;
    for (; isdigit((unsigned char)*text); text++)
        value = 10 * value + (*text - '0');
    if (form == BYTES && *text == '.')
        for (text++; isdigit((unsigned char)*text); text++)
            value += (*text - '0') * (place /= 10);
    text += strspn(text, blanks);
    if (form == BYTES)
        value *= unit_of(&text);
    return text[strspn(text, blanks)] ? -1 : value;
}

static rill_status read_number(const struct setting *setting, size_t *field, const char *text)
{
    double value = (double)*field;
    if (!*field && text) {
        value = number_in(text, setting->form);
        if (value < (setting->form == SWITCH ? 0 : 1) || (setting->form == SWITCH && value > 1))
            return rill_fail(RILL_ERR_INVALID, "%s is \"%s\"; expected %s", setting->variable, text,
                             expected[setting->form]);
    }
    if (value > (double)setting->most)
        return rill_fail(RILL_ERR_LIMIT, "%s is %.0f; the limit is %zu",
                         *field ? setting->field : setting->variable, value, setting->most);
    *field = (size_t)value;
    return RILL_OK;
}

rill_status settings_read(rill_options *settings, const rill_options *given)
{
    rill_options copy = {0};
    *settings = (rill_options){.size = sizeof *settings};
    rill_status status = given ? sized_copy(&copy, sizeof copy, given, "rill_options") : RILL_OK;
    for (const struct setting *row = table; !status && row < table + COUNT_OF(table); row++) {
        void *from = (char *)&copy + row->offset, *to = (char *)settings + row->offset;
        const char *text = row->variable ? getenv(row->variable) : NULL;
        if (row->form == TEXT && *(const char **)from)
            text = *(const char **)from;
        if (text && !*text)
            text = NULL;
        if (row->form != TEXT) {
            *(size_t *)to = *(size_t *)from;
            status = read_number(row, to, text);
        } else if (text && !(*(char **)to = alloc_string(text, "a setting"))) {
            status = RILL_ERR_MEMORY;
        }
    }
    settings->poll = copy.poll;
    settings->poll_context = copy.poll_context;
    return status ? status : allocator_copy(&settings->allocator, copy.allocator);
}

void settings_free(rill_options *settings)
{
    free((void *)settings->allocator);
    for (const struct setting *row = table; row < table + COUNT_OF(table); row++)
        if (row->form == TEXT)
            free(*(char **)((char *)settings + row->offset));
}
