/* examples/embed on a small generated model, against a plain encoder in doubles. */
#include "tests/shell.h"
#include "tests/stored.h"

#include <sys/stat.h>

enum { WIDTH = 12, HEADS = 3, INNER = 20, LAYERS = 2, POSITIONS = 300, USUAL_TOKENS = 256 };

static const char *const vocabulary[] = {"[PAD]",
                                         "[UNK]",
                                         "[CLS]",
                                         "[SEP]",
                                         "[MASK]",
                                         "a",
                                         "##a",
                                         "cafe",
                                         "un",
                                         "##able",
                                         "##ab",
                                         ",",
                                         "[",
                                         "]",
                                         "\xe4\xb8\x96",
                                         "\xe2\x80\x94",
                                         "i",
                                         "\xe1\x84\x92",
                                         "##\xe1\x85\xa1",
                                         "caf\xc3\xa9",
                                         "##A",
                                         "##\xe4\xb8\x96",
                                         "##\xcc\x87"};

/* Each line, and the tokens that Hugging Face's tokeniser gives for it. */
static const char *const cases[][2] = {
    {"", ""},
    {"unable, UNAB\ta", "un ##able , un ##ab a"},
    {"CAF\xc3\x89 cafe\xcc\x81 \xc4\xb0", "cafe cafe i"},
    {"unx un\xe4\xb8\x96\xe7\x95\x8c"
     "a",
     "[UNK] un \xe4\xb8\x96 [UNK] a"},
    {"a\xf0\x9f\x98\x80 \xf0\x9f\x98\x80 a\xe2\x80\x94"
     "a\xc2\xa0"
     "a",
     "[UNK] [UNK] a \xe2\x80\x94 a a"},
    {"a\xe2\x80\x8b\1\xef\xbf\xbd"
     "a \xed\x95\x98",
     "a ##a \xe1\x84\x92 ##\xe1\x85\xa1"},
    {"a[MASK]a [mask]", "a [MASK] a [ [UNK] ]"},
    {"   ", ""},
};

/* ---- The model ---- */

static struct weight {
    char name[64];
    float values[POSITIONS * WIDTH];
} weights[5 + 16 * LAYERS];
static rill_named_tensor named[COUNT_OF(weights)];
static size_t n_weights;

/* Makes it at first use, if there is a scope. `columns` is 0 for a vector. */
static const float *weight(int layer, const char *name, const char *kind, int rows, int columns)
{
    struct weight *w = weights, *end = weights + n_weights;
    char whole[sizeof w->name];
    if (layer < 0)
        snprintf(whole, sizeof whole, "embeddings.%s.%s", name, kind);
    else
        snprintf(whole, sizeof whole, "encoder.layer.%d.%s.%s", layer, name, kind);
    while (w < end && strcmp(w->name, whole) != 0)
        w++;
    if (w < end)
        return w->values;
    uint64_t seed = n_weights;
    size_t count = (size_t)rows * (size_t)MAX(columns, 1);
    for (size_t i = 0; i < count; i++)
        w->values[i] = (float)random_below(&seed, 2001) / 1000 - 1;
    named[n_weights++] = (rill_named_tensor){
        memcpy(w->name, whole, sizeof whole),
        rill_from(s, RILL_FLOAT32, columns ? RILL_SHAPE(rows, columns) : RILL_SHAPE(rows),
                  w->values, count * sizeof(float))};
    return w->values;
}

typedef double rows[POSITIONS][INNER];

static void linear(rows y, rows x, size_t n, int layer, const char *name, int outputs, int inputs)
{
    const float *w = weight(layer, name, "weight", outputs, inputs);
    const float *bias = weight(layer, name, "bias", outputs, 0);
    for (size_t t = 0; t < n; t++) {
        for (int o = 0; o < outputs; o++) {
            y[t][o] = bias[o];
            for (int i = 0; i < inputs; i++)
                y[t][o] += x[t][i] * w[o * inputs + i];
        }
    }
}

static void add_and_norm(rows x, rows y, size_t n, int layer, const char *name)
{
    const float *gain = weight(layer, name, "weight", WIDTH, 0);
    const float *bias = weight(layer, name, "bias", WIDTH, 0);
    for (size_t t = 0; t < n; t++) {
        double mean = 0, variance = 0;
        for (int i = 0; i < WIDTH; i++)
            mean += (x[t][i] += y[t][i]) / WIDTH;
        for (int i = 0; i < WIDTH; i++)
            variance += pow(x[t][i] - mean, 2) / WIDTH;
        for (int i = 0; i < WIDTH; i++)
            x[t][i] = (x[t][i] - mean) / sqrt(variance + 0.01) * gain[i] + bias[i];
    }
}

static void attend(rows y, rows x, size_t n, int layer)
{
    enum { SIZE = WIDTH / HEADS };
    static rows q, k, v;
    linear(q, x, n, layer, "attention.self.query", WIDTH, WIDTH);
    linear(k, x, n, layer, "attention.self.key", WIDTH, WIDTH);
    linear(v, x, n, layer, "attention.self.value", WIDTH, WIDTH);
    for (size_t t = 0; t < n; t++) {
        for (int i = 0; i < WIDTH; i++) {
            double total = 0, sum = 0;
            for (size_t u = 0; u < n; u++) {
                double score = 0;
                for (int j = i / SIZE * SIZE; j < i / SIZE * SIZE + SIZE; j++)
                    score += q[t][j] * k[u][j] / sqrt(SIZE);
                total += exp(score), sum += exp(score) * v[u][i];
            }
            y[t][i] = sum / total;
        }
    }
}

static size_t id_of(const char *token, size_t length)
{
    size_t id = 0;
    while (id < COUNT_OF(vocabulary) &&
           (strlen(vocabulary[id]) != length || strncmp(vocabulary[id], token, length) != 0))
        id++;
    EXPECT(id < COUNT_OF(vocabulary));
    return id;
}

static enum { MEAN, FIRST, GREATEST } pooling;

static void encode(const char *tokens, double pooled[WIDTH])
{
    static rows x, y, z;
    size_t ids[POSITIONS] = {id_of("[CLS]", 5)}, n = 1;
    for (size_t length; (length = strcspn(tokens += strspn(tokens, " "), " ")); tokens += length)
        ids[n++] = id_of(tokens, length);
    ids[n++] = id_of("[SEP]", 5);
    const float *words = weight(-1, "word_embeddings", "weight", COUNT_OF(vocabulary), WIDTH);
    const float *places = weight(-1, "position_embeddings", "weight", POSITIONS, WIDTH);
    const float *kinds = weight(-1, "token_type_embeddings", "weight", 2, WIDTH);
    for (size_t t = 0; t < n; t++)
        for (size_t i = 0; i < WIDTH; i++)
            x[t][i] = words[ids[t] * WIDTH + i], y[t][i] = places[t * WIDTH + i] + kinds[i];
    add_and_norm(x, y, n, -1, "LayerNorm");
    for (int layer = 0; layer < LAYERS; layer++) {
        attend(z, x, n, layer);
        linear(y, z, n, layer, "attention.output.dense", WIDTH, WIDTH);
        add_and_norm(x, y, n, layer, "attention.output.LayerNorm");
        linear(z, x, n, layer, "intermediate.dense", INNER, WIDTH);
        for (size_t i = 0; i < n * INNER; i++)
            z[i / INNER][i % INNER] *= (1 + erf(z[i / INNER][i % INNER] / sqrt(2))) / 2;
        linear(y, z, n, layer, "output.dense", WIDTH, INNER);
        add_and_norm(x, y, n, layer, "output.LayerNorm");
    }
    memcpy(pooled, x[0], sizeof(double[WIDTH]));
    for (size_t t = 1; pooling != FIRST && t < n; t++)
        for (size_t i = 0; i < WIDTH; i++)
            pooled[i] = pooling == MEAN ? pooled[i] + x[t][i] : fmax(pooled[i], x[t][i]);
}

/* The model is in m/, and the cases are in in.txt. */
static void write_model(void)
{
    start(NULL);
    encode("", (double[WIDTH]){0});
    EXPECT(!mkdir(scratch("m"), 0777));
    OK(rill_save_all(scratch("m/model.safetensors"), named, n_weights, NULL));
    FILE *config = fopen(scratch("m/config.json"), "w"),
         *tokens = fopen(scratch("m/vocab.txt"), "w"), *text = fopen(scratch("in.txt"), "w");
    fprintf(config,
            "{\"model_type\": \"bert\", \"vocab_size\": %zu, \"hidden_size\": %d, "
            "\"layer_norm_eps\": 0.01,\n"
            "\"num_attention_heads\": %d, \"intermediate_size\": %d, \"num_hidden_layers\": %d,\n"
            "\"max_position_embeddings\": %d}\n",
            COUNT_OF(vocabulary), WIDTH, HEADS, INNER, LAYERS, POSITIONS);
    for (size_t i = 0; i < COUNT_OF(vocabulary); i++)
        fprintf(tokens, "%s\n", vocabulary[i]);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        fprintf(text, "%s\n", cases[i][0]);
    EXPECT(!fclose(config) && !fclose(tokens) && !fclose(text));
}

/* NULL stands for a row of NaN. */
static void expect_row(int64_t index, const char *tokens)
{
    float row[WIDTH];
    double expected[WIDTH], product = 0, ours = 0, theirs = 0;
    OK(rill_read_as(rill_select(s, rill_load(s, scratch("out.npy"), NULL), 0, index), RILL_FLOAT32,
                    row, sizeof row));
    encode(tokens ? tokens : "", expected);
    for (size_t i = 0; i < WIDTH; i++) {
        product += row[i] * expected[i], ours += row[i] * row[i], theirs += pow(expected[i], 2);
        EXPECT(!isnan(row[i]) == !!tokens);
    }
    EXPECT_THAT(!tokens || (product / sqrt(ours * theirs) > 0.9999999 && fabs(ours - 1) < 1e-5),
                "row %d has a cosine of %.9f", (int)index, product / sqrt(ours * theirs));
}

/* ---- The tests ---- */

TEST_IF(each_line_has_its_embedding, ON_EACH_DEVICE)
{
    write_model();
    EXPECT_EQ(run("RILL_STRICT=1 embed --model m --device %s in.txt out.npy && ls", test_device),
              0);
    EXPECT(!strcmp(out, "in.txt\nm\nout.npy\n"));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_row((int64_t)i, cases[i][1]);
}

TEST(long_lines_and_words_are_cut_and_many_lines_keep_their_order)
{
    write_model();
    EXPECT_EQ(run("{ yes 'unable a' | head -n 300000 | tr '\\n' ' '; echo; printf 'a%%.0s' $(seq "
                  "101); echo; "
                  "for i in $(seq 150); do cat in.txt; done; } >many.txt; embed --model m many.txt "
                  "out.npy"),
              0);
    char tokens[2000], *end = tokens;
    for (size_t i = 0; i < USUAL_TOKENS - 2; i++)
        end = stpcpy(end, (const char *[]){"un ", "##able ", "a "}[i % 3]);
    expect_row(0, tokens);
    expect_row(1, "[UNK]");
    for (size_t i = 0; i < 150 * COUNT_OF(cases); i += 37)
        expect_row(2 + (int64_t)i, cases[i % COUNT_OF(cases)][1]);
    EXPECT_EQ(run(": >none.txt; embed --model m none.txt out.npy && rill show out.npy"), 0);
    EXPECT_TEXT(out, "float32  [0, 12]");
}

TEST(the_output_keeps_its_permissions)
{
    write_model();
    EXPECT_EQ(run("umask 022; for i in 1 2; do embed --model m in.txt out.npy && "
                  "stat -c %%a out.npy && chmod 640 out.npy; done"),
              0);
    EXPECT(!strcmp(out, "644\n640\n"));
}

TEST(how_the_files_were_saved_changes_nothing)
{
    static const char *const changes[] = {"{ printf '\\357\\273\\277'; sed 's/$/\\r/' in.txt; }",
                                          "head -c -1 in.txt", "tr '\\n' '\\r' <in.txt",
                                          "iconv -f UTF-8 -t UTF-16 in.txt"};
    write_model();
    EXPECT_EQ(run("embed --model m in.txt clean.npy && sed -i '1s/^/\\xef\\xbb\\xbf/; s/$/\\r/' "
                  "m/*.json m/*.txt"),
              0);
    for (size_t i = 0; i < COUNT_OF(changes); i++)
        EXPECT_THAT(
            !run("%s >other.txt; embed --model m other.txt out.npy && cmp out.npy clean.npy && "
                 "cat other.txt | embed --model m/ /dev/stdin /dev/stdout | cmp - clean.npy",
                 changes[i]),
            "%s: %s%s", changes[i], out, errors);
}

/* ---- The folder's settings ---- */

#define CONFIG "tokenizer_config.json"
#define SENTENCE "sentence_bert_config.json"
#define POOLING "1_Pooling/config.json"
#define MODULE(kind, path) "{'type': 'sentence_transformers.models." kind "', 'path': '" path "'}"
#define MODULES(rest) "[" MODULE("Transformer", "") ", " MODULE("Pooling", "p") rest "]"

/* Up to two files, each a name and its JSON, with ' for ". */
typedef const char *const settings[4];

/* On a copy of the model that has those files. */
static int embed_with(settings files, const char *input)
{
    EXPECT_EQ(run("rm -rf x; cp -r m x; mkdir x/p x/1_Pooling"), 0);
    for (size_t i = 0; i < 4 && files[i]; i += 2) {
        char name[64], *json = strdup(files[i + 1]);
        for (char *quote = json; (quote = strchr(quote, '\''));)
            *quote = '"';
        snprintf(name, sizeof name, "x/%s", files[i]);
        write_file(scratch(name), json, strlen(json));
        free(json);
    }
    return run("ASAN_OPTIONS=detect_leaks=0 embed --model x %s out.npy", input);
}

TEST(the_folders_casing_is_obeyed)
{
#define ACUTE "caf\xc3\xa9"
#define WORLD "\xe4\xb8\x96"
#define NORMALIZER "{'normalizer': {'type': 'BertNormalizer', 'lowercase': false}}"
    static const char line[] = "aA " ACUTE " a" WORLD " \xc4\xb0\n";
    static const struct {
        settings files;
        const char *tokens;
    } folders[] = {
        {{CONFIG, "{'do_lower_case': true, 'strip_accents': null}"}, "a ##a cafe a " WORLD " i"},
        {{CONFIG, "{'do_lower_case': false}"}, "a ##A " ACUTE " a " WORLD " [UNK]"},
        {{CONFIG, "{'do_lower_case': false, 'strip_accents': true}"},
         "a ##A cafe a " WORLD " [UNK]"},
        {{CONFIG, "{'strip_accents': false}"}, "a ##a " ACUTE " a " WORLD " i ##\xcc\x87"},
        {{CONFIG, "{'tokenize_chinese_chars': false}"}, "a ##a cafe a ##" WORLD " i"},
        {{CONFIG, "{'do_lower_case': false}", SENTENCE, "{'do_lower_case': true}"},
         "a ##a " ACUTE " a " WORLD " i ##\xcc\x87"},
        {{"tokenizer.json", NORMALIZER, CONFIG, "{'do_lower_case': true}"},
         "a ##a cafe a " WORLD " i"},
        {{"tokenizer.json", NORMALIZER, CONFIG,
          "{'do_lower_case': true, 'tokenizer_class': 'PreTrainedTokenizerFast'}"},
         "a ##A " ACUTE " a " WORLD " [UNK]"},
    };
    write_model();
    write_file(scratch("line.txt"), line, strlen(line));
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        EXPECT_THAT(!embed_with(folders[i].files, "line.txt"), "%s", errors);
        expect_row(0, folders[i].tokens);
    }
}

TEST(the_folders_length_limit_is_obeyed)
{
    static const struct {
        settings files;
        size_t limit;
    } folders[] = {
        {{SENTENCE, "{'max_seq_length': 5}", CONFIG, "{'model_max_length': 9}"}, 5},
        {{SENTENCE, "{'max_seq_length': null}", CONFIG, "{'model_max_length': 9}"}, 9},
        {{SENTENCE, "{'max_seq_length': 512}"}, POSITIONS},
        {{CONFIG, "{'model_max_length': 1000000000000000019884624838656}"}, POSITIONS},
    };
    write_model();
    EXPECT_EQ(run("yes , | head -n 400 | tr -d '\\n' >line.txt"), 0);
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char tokens[2 * POSITIONS], *end = tokens;
        for (size_t j = 2; j < folders[i].limit; j++)
            end = stpcpy(end, ", ");
        EXPECT_THAT(!embed_with(folders[i].files, "line.txt"), "%s", errors);
        expect_row(0, tokens);
    }
}

TEST(the_folders_pooling_is_obeyed)
{
    static const struct {
        settings files;
        int pooling;
    } folders[] = {
        {{POOLING, "{'pooling_mode_cls_token': true, 'pooling_mode_mean_tokens': false}"}, FIRST},
        {{POOLING, "{'pooling_mode_mean_sqrt_len_tokens': true}"}, MEAN},
        {{POOLING, "{'pooling_mode': ['cls']}"}, FIRST},
        {{"modules.json", MODULES(", " MODULE("Normalize", "n")), "p/config.json",
          "{'pooling_mode': 'max'}"},
         GREATEST},
    };
    write_model();
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        pooling = folders[i].pooling;
        EXPECT_THAT(!embed_with(folders[i].files, "in.txt"), "%s", errors);
        for (size_t j = 0; j < COUNT_OF(cases); j++)
            expect_row((int64_t)j, cases[j][1]);
    }
}

TEST(the_vocabulary_may_be_only_in_tokenizer_json)
{
    write_model();
    FILE *file = fopen(scratch("m/tokenizer.json"), "w");
    fputs("{\"model\": {\"vocab\": {", file);
    for (size_t i = COUNT_OF(vocabulary); i--;)
        fprintf(file, "\"%s\": %zu%s", vocabulary[i], i, i ? ", " : "}}}");
    EXPECT(!fclose(file));
    EXPECT_THAT(!run("rm m/vocab.txt; embed --model m in.txt out.npy"), "%s", errors);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_row((int64_t)i, cases[i][1]);
}

TEST(a_setting_that_cannot_be_obeyed_is_refused_by_name)
{
    static const struct {
        settings files;
        const char *message;
    } folders[] = {
        {{CONFIG, "{'do_lower_case': 'no'}"}, CONFIG ": do_lower_case is \"no\""},
        {{CONFIG, "{'tokenizer_class': 'BertJapaneseTokenizer'}"}, "tokenizer_class is \"BertJap"},
        {{CONFIG, "{'truncation_side': 'left'}"}, "truncation_side is \"left\""},
        {{CONFIG, "{'cls_token': {'content': '<s>'}}"}, "cls_token is \"<s>\""},
        {{"tokenizer.json", NORMALIZER}, "lowercase is false, which transformers ignores"},
        {{CONFIG, "[]"}, CONFIG " is not a JSON object"},
        {{"added_tokens.json", "{'<e>': 22}"}, "an added token is \"<e>\""},
        {{"tokenizer.json", "{'model': {'type': 'Unigram'}}"}, "model.type is \"Unigram\""},
        {{SENTENCE, "{'max_seq_length': 1}"}, "max_seq_length is 1,"},
        {{POOLING, "{'pooling_mode_lasttoken': true}"}, "pooling_mode_lasttoken is true"},
        {{POOLING, "{'pooling_mode_cls_token': true, 'pooling_mode_max_tokens': true}"},
         "pooling_mode_cls_token and pooling_mode_max_tokens"},
        {{POOLING, "{'pooling_mode': 'weightedmean'}"}, "pooling_mode is \"weightedmean\""},
        {{"modules.json", MODULES("")}, "x/p/config.json: No such file"},
        {{"modules.json", MODULES(", " MODULE("Dense", "d"))}, "models.Dense"},
        {{"config_sentence_transformers.json",
          "{'default_prompt_name': 'q', 'prompts': {'q': 'ask: '}}"},
         "default_prompt_name"},
    };
    write_model();
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        EXPECT_EQ(embed_with(folders[i].files, "in.txt"), 1);
        EXPECT_TEXT(errors, folders[i].message);
    }
}

/* ---- Faults ---- */

TEST(a_line_that_is_not_utf8_is_nan)
{
    write_model();
    EXPECT_EQ(run("printf 'a\\ncaf\\351\\nun\\n' >bad.txt; embed --model m bad.txt out.npy"), 1);
    EXPECT_TEXT(errors, "bad.txt: line 2 is not valid UTF-8");
    expect_row(0, "a"), expect_row(1, NULL), expect_row(2, "un");
}

TEST(a_missing_or_mismatched_model_file_is_named)
{
    static const char *const faults[][2] = {
        {"rm x/config.json", "x/config.json: No such file"},
        {"rm x/vocab.txt", "x/vocab.txt: No such file"},
        {"rm x/model.safetensors", "x/model.safetensors: cannot open it"},
        {"truncate -s -1 x/model.safetensors", "x/model.safetensors: tensor"},
        {"truncate -s 20 x/config.json", "x/config.json is not valid JSON"},
        {"sed -i '$d' x/vocab.txt", "x/vocab.txt has 22 tokens, and config.json says 23"},
        {"sed -i s/cafe/Cafe/ x/vocab.txt",
         "x/vocab.txt has capitals, and there is no tokenizer_c"},
        {"sed -i s/UNK/unk/ x/vocab.txt", "x/vocab.txt has no [UNK]"},
        {"sed -i 's/\"bert/\"gpt2/' x/config.json", "x/config.json: the model is not a BERT"},
        {"sed -i s/hidden_size/size/ x/config.json", "x/config.json: \"hidden_size\" is missing"},
        {"sed -i 's/size\": 20/size\": 21/' x/config.json",
         "is float32 [20, 12], and x/config.json calls for floats [21, 12]"},
        {"sed -i 's/layers\": 2/layers\": 3/' x/config.json",
         "x/model.safetensors has no encoder.layer.2"},
        {"sed -i 's/layers\": 2/layers\": 1/' x/config.json",
         "has more layers than x/config.json says"},
    };
    write_model();
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        EXPECT_EQ(run("rm -rf x; cp -r m x; %s; ASAN_OPTIONS=detect_leaks=0 embed --model x in.txt "
                      "out.npy",
                      faults[i][0]),
                  1);
        EXPECT_TEXT(errors, faults[i][1]);
    }
    EXPECT(run("embed --model m in.txt in.txt") == 2 && run("embed in.txt out.npy") == 2);
    EXPECT_EQ(run("ls out.npy*"), 2);
}

/* The signal comes with the first of 200 chunks. */
TEST_EACH(a_stopped_run_resumes_to_the_same_bytes, 2, NOT_SANITIZED)
{
    write_model();
    EXPECT_EQ(
        run("yes \"$(cat in.txt)\" | head -n 100000 >many.txt; embed --model m many.txt whole.npy"),
        0);
    EXPECT_EQ(run("echo old >out.npy; embed --model m many.txt out.npy & "
                  "until [ -s out.npy.part ] || ! kill -0 $!; do :; done; kill -%s $!; wait $!",
                  variant ? "KILL" : "TERM"),
              variant ? 137 : 143);
    EXPECT(variant || strstr(errors, "--resume"));
    EXPECT_EQ(run("test $(stat -c %%a out.npy.part) = 600"), 0);
    EXPECT_EQ(run("grep -q old out.npy && sed 1s/^/a/ many.txt >other.txt && embed --resume "
                  "--model m other.txt out.npy"),
              1);
    EXPECT_TEXT(errors, "other input files");
    EXPECT_EQ(
        run("embed --resume --model m many.txt out.npy && cmp out.npy whole.npy && ! ls out.npy.*"),
        0);
}
