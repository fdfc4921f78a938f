#include "wordpiece.h"

#include "json_file.h"

#include <ctype.h>
#include <err.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { UNKNOWN, FIRST, LAST, N_NEEDED, N_SPECIAL = N_NEEDED + 2 };
static const char *const specials[N_SPECIAL] = {"[UNK]", "[CLS]", "[SEP]", "[PAD]", "[MASK]"};

struct vocabulary {
    struct hsearch_data table; /* each token leads to its own place in `tokens` */
    char **tokens;
    size_t size;
    int32_t specials[N_SPECIAL];
    struct normaliser normaliser;
};

/* -1 if there is no such token. */
static int32_t find(const struct vocabulary *vocabulary, const char *token)
{
    ENTRY *found;
    return hsearch_r((ENTRY){(char *)token}, FIND, &found,
                     (struct hsearch_data *)&vocabulary->table)
               ? (int32_t)((char **)found->data - vocabulary->tokens)
               : -1;
}

static void add(struct vocabulary *vocabulary, size_t id, const char *token, size_t length)
{
    char **place = &vocabulary->tokens[id];
    ENTRY *entry;
    if (!(*place = strndup(token, length)) ||
        !hsearch_r((ENTRY){*place}, ENTER, &entry, &vocabulary->table))
        err(1, "the vocabulary");
    entry->data = place; /* of two that are the same, the later counts */
}

static void read_lines(struct vocabulary *vocabulary, const char *path)
{
    FILE *file = fopen(path, "r");
    if (!file)
        err(1, "%s", path);
    char *line = NULL;
    size_t count = 0;
    for (size_t room = 0; getline(&line, &room, file) >= 0; count++) {
        const char *token = !count && !strncmp(line, "\xef\xbb\xbf", 3) ? line + 3 : line;
        size_t length = strlen(token);
        while (length && strchr(" \t\r\n", token[length - 1]))
            length--;
        if (count < vocabulary->size)
            add(vocabulary, count, token, length);
        else
            count -= !length; /* a blank line at the end is no token */
    }
    free(line);
    if (ferror(file) || fclose(file))
        err(1, "%s", path);
    if (count != vocabulary->size)
        errx(1, "%s has %zu tokens, and config.json says %zu", path, count, vocabulary->size);
}

static void read_tokenizer(struct vocabulary *vocabulary, const char *path)
{
    json_t *root = json_file_read(path, 0), *value;
    const char *token;
    json_object_foreach (json_object_get(json_object_get(root, "model"), "vocab"), token, value) {
        size_t id = (size_t)json_integer_value(value);
        if (!json_is_integer(value) || id >= vocabulary->size || vocabulary->tokens[id])
            errx(1, "%s has an id that is repeated, or is not below config.json's %zu", path,
                 vocabulary->size);
        add(vocabulary, id, token, strlen(token));
    }
    json_decref(root);
}

/* Markers such as [CLS] and <S> aside. */
static bool has_capitals(const struct vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->size; i++) {
        const char *token = vocabulary->tokens[i];
        if (token && *token >= 'A' && *token <= 'Z')
            return true;
    }
    return false;
}

struct vocabulary *vocabulary_read(const char *path, size_t size, struct normaliser normaliser)
{
    struct vocabulary *vocabulary = calloc(1, sizeof *vocabulary);
    if (!vocabulary || !(vocabulary->tokens = calloc(size, sizeof(char *))) ||
        !hcreate_r(2 * size, &vocabulary->table))
        err(1, "%s", path);
    vocabulary->size = size;
    vocabulary->normaliser = normaliser;
    if (!strcmp(strrchr(path, '.'), ".json"))
        read_tokenizer(vocabulary, path);
    else
        read_lines(vocabulary, path);
    if (normaliser.is_assumed && has_capitals(vocabulary))
        errx(1, "%s has capitals, and there is no tokenizer_config.json to give do_lower_case",
             path);
    for (size_t i = 0; i < N_SPECIAL; i++)
        if ((vocabulary->specials[i] = find(vocabulary, specials[i])) < 0 && i < N_NEEDED)
            errx(1, "%s has no %s, so it is not a BERT vocabulary", path, specials[i]);
    return vocabulary;
}

void vocabulary_free(struct vocabulary *vocabulary)
{
    for (size_t i = 0; i < vocabulary->size; i++)
        free(vocabulary->tokens[i]);
    hdestroy_r(&vocabulary->table);
    free(vocabulary->tokens);
    free(vocabulary);
}

/* ---- Words into pieces ---- */

enum { LONGEST_WORD = 100 }; /* characters; a longer one is unknown */

struct tokeniser {
    const struct vocabulary *vocabulary;
    int32_t *ids;
    size_t count, most;
    char word[4 * LONGEST_WORD];
    size_t ends[LONGEST_WORD + 1], length; /* of the word's characters; `ends[0]` is 0 */
};

static void emit(struct tokeniser *t, int32_t id)
{
    if (t->count < t->most)
        t->ids[t->count++] = id;
}

/* The longest token that the word has from character `*at`, which then moves past it. */
static int32_t take_piece(const struct tokeniser *t, size_t *at)
{
    char piece[sizeof "##" + sizeof t->word] = "##";
    size_t start = t->ends[*at];
    memcpy(piece + 2, t->word + start, t->ends[t->length] - start);
    for (size_t end = t->length; end > *at; end--) {
        piece[2 + t->ends[end] - start] = '\0';
        int32_t id = find(t->vocabulary, start ? piece : piece + 2);
        if (id >= 0) {
            *at = end;
            return id;
        }
    }
    return -1;
}

static void end_word(struct tokeniser *t)
{
    size_t before = t->count;
    for (size_t at = 0; at < t->length;) {
        int32_t id = t->length > LONGEST_WORD ? -1 : take_piece(t, &at);
        if (id < 0) { /* the whole word is then unknown */
            t->count = before;
            at = t->length;
        }
        emit(t, id < 0 ? t->vocabulary->specials[UNKNOWN] : id);
    }
    t->length = 0;
}

/* ---- Characters into words ---- */

static bool is_ideograph(int32_t c)
{
    static const int32_t ranges[][2] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},   {0xf900, 0xfaff},
                                        {0x20000, 0x2a6df}, {0x2a700, 0x2b81f}, {0x2b920, 0x2ceaf},
                                        {0x2f800, 0x2fa1f}};
    for (size_t i = 0; i < sizeof ranges / sizeof *ranges; i++)
        if (c >= ranges[i][0] && c <= ranges[i][1])
            return true;
    return false;
}

/* Of a character that has been normalised. */
static void add_part(struct tokeniser *t, int32_t c)
{
    const struct normaliser *normaliser = &t->vocabulary->normaliser;
    utf8proc_category_t category = utf8proc_category(c);
    if (category == UTF8PROC_CATEGORY_MN && normaliser->strips_accents)
        return;
    bool stands_alone =
        c < 128 ? ispunct(c)
                : (normaliser->splits_ideographs && is_ideograph(c)) ||
                      (category >= UTF8PROC_CATEGORY_PC && category <= UTF8PROC_CATEGORY_PO);
    if (stands_alone)
        end_word(t);
    if (t->length < LONGEST_WORD) {
        size_t at = t->ends[t->length];
        t->ends[t->length + 1] = at + (size_t)utf8proc_encode_char(c, (uint8_t *)t->word + at);
    }
    t->length++;
    if (stands_alone)
        end_word(t);
}

static void add_normalised(struct tokeniser *t, int32_t c)
{
    enum { DOTTED_I = 0x130 }; /* the one capital whose small form is two characters */
    const struct normaliser *normaliser = &t->vocabulary->normaliser;
    int32_t parts[8] = {c};
    ssize_t n = normaliser->strips_accents || (normaliser->lowers && c == DOTTED_I)
                    ? utf8proc_decompose_char(c, parts, 8, UTF8PROC_DECOMPOSE, NULL)
                    : 1;
    for (ssize_t i = 0; i < n; i++)
        add_part(t, normaliser->lowers ? utf8proc_tolower(parts[i]) : parts[i]);
}

static void add_character(struct tokeniser *t, int32_t c)
{
    utf8proc_category_t category = utf8proc_category(c);
    if (c == '\t' || c == '\r' || c == '\n' ||
        (category >= UTF8PROC_CATEGORY_ZS && category <= UTF8PROC_CATEGORY_ZP)) {
        end_word(t);
    } else if (category < UTF8PROC_CATEGORY_CC && c != 0xfffd) { /* controls are dropped */
        add_normalised(t, c);
    }
}

/* A marker such as [MASK] in the text is that token. Returns its length, or 0. */
static size_t add_special(struct tokeniser *t, const char *text, size_t length)
{
    for (size_t i = 0; *text == '[' && i < N_SPECIAL; i++) {
        size_t size = strlen(specials[i]);
        if (t->vocabulary->specials[i] >= 0 && size <= length && !memcmp(text, specials[i], size)) {
            end_word(t);
            emit(t, t->vocabulary->specials[i]);
            return size;
        }
    }
    return 0;
}

size_t wordpiece(const struct vocabulary *vocabulary, const char *text, size_t length,
                 int32_t ids[], size_t most)
{
    struct tokeniser t = {vocabulary, ids, 0, most - 1};
    emit(&t, vocabulary->specials[FIRST]);
    for (size_t at = 0, size; at < length && t.count < t.most; at += size) {
        if ((size = add_special(&t, text + at, length - at)))
            continue;
        int32_t c;
        size = (size_t)utf8proc_iterate((const uint8_t *)text + at, (ssize_t)(length - at), &c);
        add_character(&t, c);
    }
    end_word(&t);
    ids[t.count] = vocabulary->specials[LAST];
    return t.count + 1;
}
