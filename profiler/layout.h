/* Tables and wrapped paragraphs on a terminal. Text is escaped, and measured in columns. */
#ifndef PROFILER_LAYOUT_H
#define PROFILER_LAYOUT_H

#include <jansson.h>
#include <stdio.h>

enum { MOST_ROWS = 6 };

/* With an ellipsis if it is too wide for a row's name. To be freed. */
char *shortened(const char *text);

void print_cell(FILE *out, const char *cell);

/* `cells` ends with NULL. */
void print_row(FILE *out, const char *name, const char *const cells[]);
#define ROW(out, name, ...) print_row(out, name, (const char *const[]){__VA_ARGS__, NULL})

struct paragraph {
    FILE *out;
    int indent, column;
};

/* Print the label, and start a paragraph beside it. */
struct paragraph labelled(FILE *out, const char *label);

/* It stays on one line. Takes `phrase` over. */
void add_phrase(struct paragraph *p, json_t *phrase);
#define PHRASE(p, ...) add_phrase(p, json_sprintf(__VA_ARGS__))

/* A number stays with its unit. */
void add_words(struct paragraph *p, const char *text);

/* Whatever is added next starts a line. */
void break_line(struct paragraph *p);

#endif
