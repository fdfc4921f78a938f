#include "bpe.h"

#include "json_file.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>
#include <stdbool.h>
#include <utf8proc.h>

enum { MOST_SPLITS = 8, BYTES = 256, MOST_TOKENS = 1 << 24 };

/* All its keys and texts are plain bytes. */
struct bpe {
    json_t *ids, *ranks; /* of each token; and of each merge, by its first part's length and both */
    json_t *texts, *specials;
    pcre2_code *splits[MOST_SPLITS];
    size_t n_splits;
    bool keeps_whole_words;
};

static const char *text_at(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

/* ---- Reading ---- */

/* The file spells each byte as a visible character: itself, or else the next from 256 on. */
static size_t unspelled(const char *text, size_t length, char *bytes)
{
    size_t n = 0;
    for (utf8proc_int32_t c; length > 0; bytes[n++] = (char)(c < BYTES ? c
                                                             : c < 289 ? c - 256
                                                             : c < 323 ? c - 162
                                                                       : 173)) {
        utf8proc_ssize_t used =
            utf8proc_iterate((const utf8proc_uint8_t *)text, (utf8proc_ssize_t)length, &c);
        text += used;
        length -= (size_t)used;
    }
    return n;
}

static void add_token(struct bpe *bpe, json_t *table, const char *bytes, size_t n, json_t *id)
{
    if (json_integer_value(id) < 0 || json_integer_value(id) > MOST_TOKENS)
        errx(1, "the tokenizer has a token whose number is out of range");
    while (json_array_size(bpe->texts) <= (size_t)json_integer_value(id))
        json_array_append_new(bpe->texts, json_null());
    json_array_set_new(bpe->texts, (size_t)json_integer_value(id), json_stringn_nocheck(bytes, n));
    json_object_setn_nocheck(table, bytes, n, id);
}

/* A merge is a list of two parts, or one text with a space between them. */
static void read_model(struct bpe *bpe, json_t *model)
{
    char bytes[2 * BYTES];
    const char *key;
    json_t *value;
    size_t i;
    json_object_foreach (json_object_get(model, "vocab"), key, value)
        if (strlen(key) < sizeof bytes)
            add_token(bpe, bpe->ids, bytes, unspelled(key, strlen(key), bytes), value);
    json_array_foreach (json_object_get(model, "merges"), i, value) {
        const char *left =
            json_string_value(json_is_array(value) ? json_array_get(value, 0) : value);
        size_t length = left ? strcspn(left, " ") : 0;
        const char *right =
            left && left[length] ? left + length + 1 : json_string_value(json_array_get(value, 1));
        if (!left || !right || length + strlen(right) >= sizeof bytes)
            errx(1, "merge %zu of the tokenizer is not two short texts", i);
        size_t n = unspelled(left, length, bytes + 1);
        bytes[0] = (char)n;
        n += 1 + unspelled(right, strlen(right), bytes + 1 + n);
        json_object_setn_new_nocheck(bpe->ranks, bytes, n, json_integer((json_int_t)i));
    }
}

static void add_splits(struct bpe *bpe, const json_t *step)
{
    const char *type = text_at(step, "type"), *pattern = NULL;
    const json_t *inner = json_object_get(step, "pretokenizers");
    for (size_t i = 0; i < json_array_size(inner); i++)
        add_splits(bpe, json_array_get(inner, i));
    if (!strcmp(type, "ByteLevel") && !json_is_true(json_object_get(step, "add_prefix_space")))
        pattern =
            json_is_false(json_object_get(step, "use_regex"))
                ? "(?s).+"
                : "'(?:[sdmt]|ll|ve|re)| ?\\p{L}+| ?\\p{N}+| ?[^\\s\\p{L}\\p{N}]+|\\s+(?!\\S)|\\s+";
    else if (!strcmp(type, "Digits"))
        pattern = json_is_true(json_object_get(step, "individual_digits")) ? "\\p{N}" : "\\p{N}+";
    else if (!strcmp(type, "Split") && !strcmp(text_at(step, "behavior"), "Isolated"))
        pattern = json_string_value(json_object_get(json_object_get(step, "pattern"), "Regex"));
    if (!inner && (!pattern || bpe->n_splits == MOST_SPLITS ||
                   !(bpe->splits[bpe->n_splits++] =
                         pcre2_compile((PCRE2_SPTR)pattern, PCRE2_ZERO_TERMINATED,
                                       PCRE2_UTF | PCRE2_UCP, &(int){0}, &(size_t){0}, NULL))))
        errx(1, "the tokenizer's step \"%s\" is not supported", type);
}

struct bpe *bpe_read(const char *path)
{
    json_t *file = json_file_read(path, 0), *model = json_object_get(file, "model"), *added;
    struct bpe *bpe = malloc(sizeof *bpe);
    size_t i;
    if (!bpe || strcmp(text_at(model, "type"), "BPE") != 0 ||
        json_is_object(json_object_get(file, "normalizer")))
        errx(1, "%s is not a byte-level BPE tokenizer with no normalizer", path);
    *bpe = (struct bpe){json_object(), json_object(), json_array(), json_object(),
                        .keeps_whole_words = json_is_true(json_object_get(model, "ignore_merges"))};
    add_splits(bpe, json_object_get(file, "pre_tokenizer"));
    read_model(bpe, model);
    json_array_foreach (json_object_get(file, "added_tokens"), i, added)
        add_token(bpe, bpe->specials, text_at(added, "content"), strlen(text_at(added, "content")),
                  json_object_get(added, "id"));
    json_decref(file);
    return bpe;
}

void bpe_free(struct bpe *bpe)
{
    json_decref(bpe->ids);
    json_decref(bpe->ranks);
    json_decref(bpe->texts);
    json_decref(bpe->specials);
    while (bpe->n_splits > 0)
        pcre2_code_free(bpe->splits[--bpe->n_splits]);
    free(bpe);
}

/* ---- Encoding. Each function adds tokens at `end`, and returns their end. ---- */

static json_int_t rank_of(const struct bpe *bpe, const char *left, size_t length, size_t both)
{
    char key[2 * BYTES] = {(char)length};
    const json_t *rank =
        both < sizeof key
            ? json_object_getn(bpe->ranks, (char *)memcpy(key + 1, left, both) - 1, both + 1)
            : NULL;
    return rank ? json_integer_value(rank) : MOST_TOKENS;
}

/* Until its end, the list has the length of each part. The earliest merge is made first. */
static int64_t *encode_word(const struct bpe *bpe, const char *word, size_t length, int64_t *end)
{
    size_t n = bpe->keeps_whole_words && json_object_getn(bpe->ids, word, length) ? 1 : length;
    for (size_t i = 0; i < n; i++)
        end[i] = (int64_t)(length / n);
    for (size_t best = 0; n > 1;
         memmove(end + best + 1, end + best + 2, (--n - best - 1) * sizeof *end)) {
        json_int_t least = MOST_TOKENS, rank;
        for (size_t i = 0, at = 0; i + 1 < n; at += (size_t)end[i++])
            if ((rank = rank_of(bpe, word + at, (size_t)end[i], (size_t)(end[i] + end[i + 1]))) <
                least)
                least = rank, best = i;
        if (least == MOST_TOKENS)
            break;
        end[best] += end[best + 1];
    }
    for (size_t i = 0; i < n; i++) {
        const json_t *id = json_object_getn(bpe->ids, word, (size_t)end[i]);
        if (!id)
            errx(1, "the tokenizer has no token for the byte 0x%02x", (unsigned char)*word);
        word += end[i];
        end[i] = json_integer_value(id);
    }
    return end + n;
}

/* Each match, and each gap between two, is split further by the next pattern. */
static int64_t *encode_part(const struct bpe *bpe, const char *text, size_t length, size_t split,
                            int64_t *end)
{
    if (split == bpe->n_splits || !length)
        return length ? encode_word(bpe, text, length, end) : end;
    pcre2_match_data *match = pcre2_match_data_create(1, NULL);
    size_t at = 0;
    int found;
    while ((found = pcre2_match(bpe->splits[split], (PCRE2_SPTR)text, length, at, PCRE2_NOTEMPTY,
                                match, NULL)) >= 0) {
        const size_t *span = pcre2_get_ovector_pointer(match);
        end = encode_part(bpe, text + at, span[0] - at, split + 1, end);
        end = encode_part(bpe, text + span[0], span[1] - span[0], split + 1, end);
        at = span[1];
    }
    if (found != PCRE2_ERROR_NOMATCH)
        errx(1, "the text is not UTF-8");
    pcre2_match_data_free(match);
    return encode_part(bpe, text + at, length - at, split + 1, end);
}

int64_t *bpe_encode(const struct bpe *bpe, const char *text, size_t *count)
{
    int64_t *tokens = calloc(strlen(text) + 1, sizeof *tokens), *end = tokens;
    if (!tokens)
        errx(1, "out of memory");
    while (*text) {
        const char *first = text + strlen(text), *special = "", *key;
        json_t *id;
        json_object_foreach (bpe->specials, key, id) {
            const char *at = *key ? strstr(text, key) : NULL;
            if (at && (at < first || (at == first && strlen(key) > strlen(special))))
                first = at, special = key;
        }
        end = encode_part(bpe, text, (size_t)(first - text), 0, end);
        if (*special)
            *end++ = json_integer_value(json_object_get(bpe->specials, special));
        text = first + strlen(special);
    }
    *count = (size_t)(end - tokens);
    return tokens;
}

void bpe_print(const struct bpe *bpe, int64_t token, FILE *out)
{
    const json_t *text = json_array_get(bpe->texts, (size_t)token);
    if (json_is_string(text))
        fwrite(json_string_value(text), 1, json_string_length(text), out);
}
