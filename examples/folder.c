#include "folder.h"

#include "json_file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

enum {
    TOKENIZER,
    TOKENIZER_CONFIG,
    SPECIAL_TOKENS,
    ADDED_TOKENS,
    SENTENCE,
    TASK,
    MODULES,
    N_FILES
};
static const char *const names[N_FILES] = {
    "tokenizer.json",    "tokenizer_config.json",     "special_tokens_map.json",
    "added_tokens.json", "sentence_bert_config.json", "config_sentence_transformers.json",
    "modules.json"};

struct file {
    char path[PATH_MAX];
    json_t *json; /* NULL if there is no such file */
};

/* A link that leads nowhere is a download that went wrong, and not a file that is absent. Numbers
 * are read as floats, since a tokeniser with no limit has one of 31 digits. */
static void file_read(struct file *file, const char *folder, const char *name, bool is_needed)
{
    if (snprintf(file->path, sizeof file->path, "%s/%s", folder, name) >= PATH_MAX)
        errx(1, "%s: the path is too long", folder);
    bool is_absent = faccessat(AT_FDCWD, file->path, F_OK, AT_SYMLINK_NOFOLLOW) && errno == ENOENT;
    file->json =
        is_absent && !is_needed ? NULL : json_file_read(file->path, JSON_DECODE_INT_AS_REAL);
    bool is_list = !strcmp(name, names[MODULES]);
    if (file->json && json_is_array(file->json) != is_list)
        errx(1, "%s is not a JSON %s", file->path, is_list ? "list" : "object");
}

/* `key` may lead through objects, as "model.type" does. NULL if it is absent or null. */
static json_t *setting(const struct file *file, const char *key)
{
    json_t *value = file->json;
    for (size_t length; *key; key += length + (key[length] == '.'))
        value = json_object_getn(value, key, length = strcspn(key, "."));
    return json_is_null(value) ? NULL : value;
}

static char *text_of(const json_t *value)
{
    char *text = NULL;
    if (json_is_number(value)
            ? asprintf(&text, "%g", json_number_value(value)) < 0
            : !(text = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT | JSON_ENSURE_ASCII)))
        errx(1, "out of memory");
    return text;
}

static _Noreturn void refuse(const struct file *file, const char *key, const json_t *value,
                             const char *supported)
{
    errx(1, "%s: %s is %.100s, and only %s is supported", file->path, key, text_of(value),
         supported);
}

/* ---- What must be as it is in BERT ---- */

/* Each may also be absent. */
static const struct {
    int file;
    const char *key, *supported;
} fixed[] = {
    {TOKENIZER, "model.type", "\"WordPiece\""},
    {TOKENIZER, "model.continuing_subword_prefix", "\"##\""},
    {TOKENIZER, "model.max_input_chars_per_word", "100"},
    {TOKENIZER, "model.unk_token", "\"[UNK]\""},
    {TOKENIZER, "normalizer.type", "\"BertNormalizer\""},
    {TOKENIZER, "normalizer.clean_text", "true"},
    {TOKENIZER, "pre_tokenizer.type", "\"BertPreTokenizer\""},
    {TOKENIZER_CONFIG, "tokenizer_class",
     "\"BertTokenizer\", \"BertTokenizerFast\", \"DistilBertTokenizer\", \"ElectraTokenizer\", "
     "\"PreTrainedTokenizerFast\" or \"TokenizersBackend\""},
    {TOKENIZER_CONFIG, "do_basic_tokenize", "true"},
    {TOKENIZER_CONFIG, "never_split", "[]"},
    {TOKENIZER_CONFIG, "split_special_tokens", "false"},
    {TOKENIZER_CONFIG, "truncation_side", "\"right\""},
    {TOKENIZER_CONFIG, "padding_side", "\"right\""},
    {SENTENCE, "transformer_task", "\"feature-extraction\""},
    {SENTENCE, "modality_config.text.method_output_name", "\"last_hidden_state\""},
    {SENTENCE, "processing_kwargs", "{}"},
    {SENTENCE, "tokenizer_args", "{}"},
    {TASK, "model_type", "\"SentenceTransformer\""},
    {TASK, "truncate_dim", "null"},
};

static const char *const specials[][2] = {{"unk_token", "\"[UNK]\""},
                                          {"cls_token", "\"[CLS]\""},
                                          {"sep_token", "\"[SEP]\""},
                                          {"pad_token", "\"[PAD]\""},
                                          {"mask_token", "\"[MASK]\""}};

/* A token may be an object that has its text. */
static json_t *token_of(json_t *value)
{
    json_t *content = json_object_get(value, "content");
    return content ? content : value;
}

static bool is_among(const char *text, const char *list)
{
    return *text == '"' ? strstr(list, text) != NULL : !strcmp(text, list);
}

static void check_value(const struct file *file, const char *key, json_t *value,
                        const char *supported)
{
    char *text = value ? text_of(value) : NULL;
    if (text && !is_among(text, supported))
        refuse(file, key, value, supported);
    free(text);
}

/* `tokens` is a list of them, or an object with them as its keys or as its values. */
static void check_added(const struct file *file, json_t *tokens)
{
    static const char own[] = "\"[UNK]\", \"[CLS]\", \"[SEP]\", \"[PAD]\" or \"[MASK]\"";
    for (size_t i = 0; i < json_array_size(tokens); i++)
        check_value(file, "an added token", token_of(json_array_get(tokens, i)), own);
    const char *key;
    json_t *value;
    json_object_foreach (tokens, key, value) {
        json_t *token = json_is_number(value) ? json_string(key) : json_incref(token_of(value));
        check_value(file, "an added token", token, own);
        json_decref(token);
    }
}

static void check_fixed(const struct file files[])
{
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        const struct file *file = &files[fixed[i].file];
        check_value(file, fixed[i].key, setting(file, fixed[i].key), fixed[i].supported);
    }
    check_added(&files[ADDED_TOKENS], files[ADDED_TOKENS].json);
    check_added(&files[TOKENIZER], setting(&files[TOKENIZER], "added_tokens"));
    check_added(&files[TOKENIZER_CONFIG],
                setting(&files[TOKENIZER_CONFIG], "added_tokens_decoder"));
    for (int i = TOKENIZER_CONFIG; i <= SPECIAL_TOKENS; i++) {
        for (size_t j = 0; j < COUNT_OF(specials); j++)
            check_value(&files[i], specials[j][0], token_of(setting(&files[i], specials[j][0])),
                        specials[j][1]);
        check_added(&files[i], setting(&files[i], "additional_special_tokens"));
        check_added(&files[i], setting(&files[i], "extra_special_tokens"));
    }
    const char *prompt = json_string_value(setting(&files[TASK], "default_prompt_name"));
    if (prompt)
        check_value(&files[TASK], "the prompt that default_prompt_name chooses",
                    json_object_get(setting(&files[TASK], "prompts"), prompt), "\"\"");
}

/* ---- Casing and length ---- */

static bool flag(const struct file *file, const char *key, bool by_default)
{
    const json_t *value = setting(file, key);
    if (value && !json_is_boolean(value))
        refuse(file, key, value, "true or false");
    return value ? json_is_true(value) : by_default;
}

/* BERT's tokeniser goes by tokenizer_config.json, and a generic one by tokenizer.json. */
static bool either_flag(const struct file files[], const char *in_config, const char *in_tokenizer,
                        bool by_default)
{
    const struct file *config = &files[TOKENIZER_CONFIG], *tokenizer = &files[TOKENIZER];
    const char *kind = json_string_value(setting(config, "tokenizer_class"));
    bool is_generic = kind && (strstr(kind, "PreTrained") || strstr(kind, "Backend"));
    if (is_generic && tokenizer->json && !setting(tokenizer, "normalizer.type"))
        errx(1, "%s has no normalizer, and only \"BertNormalizer\" is supported", tokenizer->path);
    bool theirs = flag(tokenizer, in_tokenizer, by_default);
    if (is_generic && tokenizer->json)
        return theirs;
    if (theirs != by_default && !setting(config, in_config))
        errx(1, "%s: %s is %s, which transformers ignores; give %s in %s", tokenizer->path,
             in_tokenizer, theirs ? "true" : "false", in_config, names[TOKENIZER_CONFIG]);
    return flag(config, in_config, by_default);
}

static struct normaliser read_normaliser(const struct file files[])
{
    bool lowers = either_flag(files, "do_lower_case", "normalizer.lowercase", true);
    return (struct normaliser){
        .lowers = flag(&files[SENTENCE], "do_lower_case", false) || lowers,
        .strips_accents = either_flag(files, "strip_accents", "normalizer.strip_accents", lowers),
        .splits_ideographs =
            either_flag(files, "tokenize_chinese_chars", "normalizer.handle_chinese_chars", true),
        .is_assumed = !files[TOKENIZER_CONFIG].json && !files[TOKENIZER].json,
    };
}

/* 0 if there is none. */
static size_t limit_in(const struct file *file, const char *key)
{
    const json_t *value = setting(file, key);
    double limit = json_number_value(value);
    if (value && (limit < 2 || (limit < INT_MAX && limit != (int)limit)))
        refuse(file, key, value, "a whole number from 2");
    return limit < INT_MAX ? (size_t)limit : 0;
}

static size_t read_limit(const struct file files[])
{
    if (!files[SENTENCE].json && !files[TOKENIZER_CONFIG].json && !files[TOKENIZER].json)
        return USUAL_TOKENS;
    return setting(&files[SENTENCE], "max_seq_length")
               ? limit_in(&files[SENTENCE], "max_seq_length")
               : limit_in(&files[TOKENIZER_CONFIG], "model_max_length");
}

/* ---- Pooling ---- */

/* Rows get unit length, so dividing a sum by a root is the same as taking the mean. */
static const struct {
    const char *name, *flag;
    enum pooling pooling;
} modes[] = {
    {"mean", "pooling_mode_mean_tokens", POOL_MEAN},
    {"mean_sqrt_len_tokens", "pooling_mode_mean_sqrt_len_tokens", POOL_MEAN},
    {"cls", "pooling_mode_cls_token", POOL_FIRST},
    {"max", "pooling_mode_max_tokens", POOL_MAX},
};

static enum pooling pooling_by_name(const struct file *file, const json_t *mode)
{
    const char *name =
        json_string_value(json_array_size(mode) == 1 ? json_array_get(mode, 0) : mode);
    for (size_t i = 0; name && i < COUNT_OF(modes); i++)
        if (!strcmp(name, modes[i].name))
            return modes[i].pooling;
    refuse(file, "pooling_mode", mode, "one of mean, mean_sqrt_len_tokens, cls and max");
}

/* Older releases have a flag for each mode. */
static enum pooling pooling_by_flags(const struct file *file)
{
    size_t chosen = 0;
    const char *key, *earlier = NULL;
    json_t *value;
    json_object_foreach (file->json, key, value) {
        if (strncmp(key, "pooling_mode_", strlen("pooling_mode_")) != 0 || !flag(file, key, false))
            continue;
        if (earlier)
            errx(1, "%s: %s and %s are true, and only one is supported", file->path, earlier, key);
        while (strcmp(key, modes[chosen].flag) != 0)
            if (++chosen == COUNT_OF(modes))
                refuse(file, key, value, "false");
        earlier = key;
    }
    return modes[chosen].pooling;
}

/* The folder of the pooling module. There must be just an encoder before it. */
static const char *find_pooling(const struct file *modules)
{
    static const char *const kinds[] = {"Transformer", "Pooling", "Normalize"};
    for (size_t i = 0; i < json_array_size(modules->json); i++) {
        const json_t *type = json_object_get(json_array_get(modules->json, i), "type");
        const char *name = json_is_string(type) ? json_string_value(type) : "";
        const char *dot = strrchr(name, '.'), *package = "sentence_transformers.";
        if (i >= COUNT_OF(kinds) || strncmp(name, package, strlen(package)) != 0 ||
            strcmp(dot + 1, kinds[i]) != 0)
            refuse(modules, "a module", type ? type : json_null(),
                   "a Transformer, then Pooling and perhaps Normalize");
    }
    check_value(modules, "the Transformer's path",
                json_object_get(json_array_get(modules->json, 0), "path"), "\"\"");
    const char *path = json_string_value(json_object_get(json_array_get(modules->json, 1), "path"));
    if (!path)
        errx(1, "%s has no Pooling module", modules->path);
    return path;
}

static enum pooling read_pooling(const char *folder, const struct file *modules)
{
    char name[PATH_MAX];
    struct file file;
    snprintf(name, sizeof name, "%s/config.json",
             modules->json ? find_pooling(modules) : "1_Pooling");
    file_read(&file, folder, name, modules->json);
    const json_t *mode = setting(&file, "pooling_mode");
    enum pooling pooling = mode ? pooling_by_name(&file, mode) : pooling_by_flags(&file);
    json_decref(file.json);
    return pooling;
}

struct folder folder_read(const char *path)
{
    struct file files[N_FILES];
    for (size_t i = 0; i < N_FILES; i++)
        file_read(&files[i], path, names[i], false);
    check_fixed(files);
    struct folder folder = {read_normaliser(files), read_limit(files),
                            read_pooling(path, &files[MODULES])};
    for (size_t i = 0; i < N_FILES; i++)
        json_decref(files[i].json);
    return folder;
}
