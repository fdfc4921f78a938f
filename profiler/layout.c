#include "profiler/layout.h"

#include "profiler/arrays.h"
#include "profiler/escape.h"

#include <ctype.h>
#include <string.h>

enum { WIDTH = 100, LABEL = 10, NAME = 32, CELL = 11 };

static int width_of(const char *text)
{
    return (int)print_escaped(NULL, text, "");
}

char *shortened(const char *text)
{
    char *copy = NEW(char, strlen(text) + sizeof "…");
    size_t n = (size_t)(stpcpy(copy, text) - copy);
    for (n = MIN(n, 4 * NAME); n > 0 && width_of(copy) > NAME - 1; n--)
        if ((text[n] & 0xc0) != 0x80)
            memcpy(copy + n, "…", sizeof "…");
    return copy;
}

void print_cell(FILE *out, const char *cell)
{
    fprintf(out, "%*s%s", MAX(CELL - width_of(cell), 1), "", cell);
}

void print_row(FILE *out, const char *name, const char *const cells[])
{
    char *shown = shortened(name);
    fprintf(out, "%*s", NAME - (int)print_escaped(out, shown, ""), "");
    for (; *cells; cells++)
        print_cell(out, *cells);
    fputc('\n', out);
    free(shown);
}

struct paragraph labelled(FILE *out, const char *label)
{
    return (struct paragraph){out, LABEL, fprintf(out, "%-*s", LABEL, label)};
}

static void add_word(struct paragraph *p, const char *word)
{
    if (p->column > p->indent && p->column + 1 + width_of(word) > WIDTH)
        p->column = fprintf(p->out, "\n%*s", p->indent, "") - 1;
    else if (p->column > p->indent)
        p->column += fprintf(p->out, " ");
    p->column += (int)print_escaped(p->out, word, "");
}

void add_phrase(struct paragraph *p, json_t *phrase)
{
    add_word(p, json_string_value(must(phrase)));
    json_decref(phrase);
}

void add_words(struct paragraph *p, const char *text)
{
    for (const char *end = text; *text; text = end + !!*end) {
        do
            end = strchrnul(end + 1, ' ');
        while (*end && isdigit((unsigned char)end[-1]));
        char *word = must(strndup(text, (size_t)(end - text)));
        add_word(p, word);
        free(word);
    }
}

void break_line(struct paragraph *p)
{
    p->column = WIDTH;
}
