/* Turns each WAV file in a folder into the log-mel spectrograms that Whisper takes. Each 30 seconds
 * of a file is an item of a batch, so a recording of any length takes little memory, and a damaged
 * one fails alone. A rerun does only the files that are new or changed. */
#include "cli.h"
#include "sound.h"

#include <err.h>
#include <errno.h>
#include <math.h>
#include <rill/rill.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

static const char usage[] =
    "[OPTION]... FOLDER OUT\n"
    "Save each NAME.wav as OUT/NAME.npy: Whisper's input, of shape [chunks of 30 s, bands, 3000].\n"
    "  --bands N       80, or 128 for large-v3 and turbo (80)\n"
    "  --restart       do every file again\n"
    "  --device NAME   such as cpu or gpu:0\n";

enum { RATE = 16000, SECONDS = 30, SAMPLES = RATE * SECONDS };
enum { WINDOW = 400, HOP = 160, FRAMES = SAMPLES / HOP, BINS = WINDOW / 2 + 1 };
enum { LEAST_RATE = 1000, MOST_RATE = 768000 }; /* a damaged header may claim any */

static size_t bands = 80;
static rill_program *spectrogram;

#define F(op, ...) rill_##op(s, __VA_ARGS__)
#define N(number) rill_scalar(s, number)

/* ---- The spectrogram ---- */

/* Slaney's mel scale is linear up to 15, which is 1 kHz, and logarithmic above. The bands' edges
 * are spread evenly on it, from 0 to half the rate. */
static double band_edge(size_t i)
{
    double step = log(6.4) / 27, top = 15 + log(RATE / 2000.0) / step;
    double mel = top * (double)i / (double)(bands + 1);
    return mel < 15 ? mel * 1000 / 15 : 1000 * exp((mel - 15) * step);
}

/* [bands, BINS]: a triangle of area 1 for each band. */
static rill_status fill_filters(void *values, size_t bytes, void *context)
{
    (void)bytes, (void)context;
    float(*filters)[BINS] = values;
    for (size_t band = 0; band < bands; band++) {
        double low = band_edge(band), peak = band_edge(band + 1), high = band_edge(band + 2);
        for (int bin = 0; bin < BINS; bin++) {
            double hertz = (double)bin * RATE / WINDOW;
            double height = fmin((hertz - low) / (peak - low), (high - hertz) / (high - peak));
            filters[band][bin] = (float)(fmax(height, 0) * 2 / (high - low));
        }
    }
    return RILL_OK;
}

/* [FRAMES, WINDOW], with a frame centred on every HOP-th sample. Each is two hops and a half, and
 * past either end the samples are mirrored. */
static rill_tensor *frames_of(rill_scope *s, rill_tensor *x)
{
    int64_t before = WINDOW / 2, after = 2 * HOP - before;
    rill_tensor *padded[] = {F(slice, x, 0, before, 0, -1), x, F(slice, x, 0, -2, -2 - after, -1)};
    rill_tensor *hops = F(reshape, F(concat, padded, 3, 0), RILL_SHAPE(FRAMES + 2, HOP));
    rill_tensor *thirds[3];
    for (int i = 0; i < 3; i++)
        thirds[i] = F(narrow, hops, 0, i, i + FRAMES);
    thirds[2] = F(narrow, thirds[2], 1, 0, WINDOW - 2 * HOP);
    return F(concat, thirds, 3, 1);
}

static rill_tensor *hann_window(rill_scope *s)
{
    rill_tensor *angles = F(linspace, RILL_FLOAT64, 0, M_PI, WINDOW, false);
    return F(astype, F(square, F(sin, angles)), RILL_FLOAT32);
}

/* The program, from [SAMPLES] to [bands, FRAMES] and the highest level in that. */
static rill_status log_mel(rill_scope *s, rill_tensor *const in[], rill_tensor *out[], void *unused)
{
    (void)unused;
    rill_tensor *frames = F(multiply, frames_of(s, in[0]), hann_window(s));
    rill_tensor *spectra = F(rfft, frames, 0, -1, RILL_FFT_BACKWARD);
    rill_tensor *power = F(add, F(square, F(real, spectra)), F(square, F(imag, spectra)));
    rill_tensor *filters =
        F(from_callback, RILL_FLOAT32, RILL_SHAPE((int64_t)bands, BINS), fill_filters, NULL);
    rill_tensor *mel = F(matmul, filters, F(matrix_transpose, power));
    rill_tensor *levels = F(log10, F(maximum, mel, N(1e-10)));
    out[1] = F(max, levels, RILL_ALL_AXES, false);
    levels = F(maximum, levels, F(subtract, out[1], N(8)));
    out[0] = F(divide, F(add, levels, N(4)), N(4));
    return rill_status_of(out[0]);
}

/* ---- Other sample rates ---- */

/* `x` is whole seconds. Its spectrum is cut off where the lower of the two rates ends, and fades
 * out over the last 5%, so that a sample affects those within much less than a second. */
static rill_tensor *resampled(rill_scope *s, rill_tensor *x, int64_t rate)
{
    int64_t seconds = rill_dim(x, 0) / rate, bins = seconds * MIN(rate, RATE) / 2;
    rill_tensor *spectrum = F(narrow, F(rfft, x, 0, 0, RILL_FFT_FORWARD), 0, 0, bins);
    rill_tensor *angles = F(linspace, RILL_FLOAT32, M_PI_2 / 0.05, 0, bins, false);
    rill_tensor *fade = F(square, F(sin, F(minimum, angles, N(M_PI_2))));
    return F(irfft, F(multiply, spectrum, fade), seconds * RATE, 0, RILL_FFT_FORWARD);
}

/* ---- The stages ---- */

/* An item's tensor is a chunk of its file. If that is to be resampled, it has a second more on
 * each side, so that the chunks join up. */
struct chunk {
    int64_t index, count; /* among the file's */
    int64_t rate, length; /* in the file's samples, without those margins */
};

/* The file that is being read, and the samples that its next chunk shares with the last. */
static struct sound sound;
static float overlap[2 * MOST_RATE];

static int64_t margin(void)
{
    return sound.rate == RATE ? 0 : sound.rate;
}

static rill_status start_file(const char *path)
{
    sound_close(&sound);
    rill_status status = sound_open(&sound, path);
    if (status)
        return status;
    if (sound.rate < LEAST_RATE || sound.rate > MOST_RATE)
        return rill_fail(RILL_ERR_LIMIT, "its sample rate is %lld, and must be from %d to %d",
                         (long long)sound.rate, LEAST_RATE, MOST_RATE);
    memset(overlap, 0, (size_t)margin() * sizeof *overlap);
    return sound_read(&sound, overlap + margin(), margin());
}

static rill_status fill_chunk(void *values, size_t bytes, void *context)
{
    (void)context;
    size_t shared = 2 * (size_t)margin() * sizeof *overlap;
    float *rest = mempcpy(values, overlap, shared);
    rill_status status = sound_read(&sound, rest, (int64_t)((bytes - shared) / sizeof *rest));
    memcpy(overlap, (char *)values + bytes - shared, shared);
    return status;
}

static rill_status read_chunk(rill_batch_item *it)
{
    rill_status status = it->position ? RILL_OK : start_file(it->name);
    if (status)
        return status;
    struct chunk *chunk = it->data;
    int64_t index = (int64_t)it->position++, whole = SECONDS * sound.rate;
    *chunk = (struct chunk){index, (sound.length - 1) / whole + 1, sound.rate,
                            MIN(whole, sound.length - index * whole)};
    it->has_more = index + 1 < chunk->count;
    int64_t size = margin() ? sound.rate : SAMPLES;
    while (size < chunk->length + 2 * margin()) /* a length that is quick to transform */
        size *= 2;
    it->tensor = rill_from_callback(it->scope, RILL_FLOAT32, RILL_SHAPE(size), fill_chunk, NULL);
    return rill_status_of(it->tensor);
}

static rill_status compute_chunk(rill_batch_item *it)
{
    const struct chunk *chunk = it->data;
    rill_scope *s = it->scope;
    rill_tensor *x = it->tensor, *out[2];
    if (chunk->rate != RATE) {
        int64_t length = (chunk->length * RATE + chunk->rate - 1) / chunk->rate;
        x = F(narrow, resampled(s, x, chunk->rate), 0, RATE, RATE + length);
        x = F(pad, x, RILL_SHAPE(0), RILL_SHAPE(SAMPLES - length), RILL_PAD_CONSTANT, 0);
    }
    double highest;
    rill_program_run(s, spectrogram, &x, out); /* its outputs carry any error */
    it->tensor = out[0];
    rill_status status = rill_item(out[1], &highest);
    return status || isfinite(highest)
               ? status
               : rill_fail(RILL_ERR_FORMAT, "it has a sample that is NaN, infinite or huge");
}

static rill_status write_chunk(rill_batch_item *it)
{
    static float values[128 * FRAMES];
    const struct chunk *chunk = it->data;
    char header[NPY_HEADER_SIZE];
    cli_npy_header(header, RILL_SHAPE(chunk->count, (int64_t)bands, FRAMES));
    rill_status status = rill_read(it->tensor, values, bands * FRAMES * sizeof *values);
    if (status)
        return status;
    FILE *file = fopen(it->target, chunk->index ? "a" : "w");
    bool failed = !file || (!chunk->index && !fwrite(header, sizeof header, 1, file)) ||
                  !fwrite(values, bands * FRAMES * sizeof *values, 1, file);
    if ((file && fclose(file)) || failed)
        return rill_fail(RILL_ERR_IO, "cannot write its result: %s", strerror(errno));
    return RILL_OK;
}

static void complain(rill_batch_item *it, const rill_batch_failure *failure)
{
    (void)it;
    warnx("%s", failure->message);
}

/* A spectrogram outlives its recording, which may have been deleted to make room. */
static bool never(const char *path, void *context)
{
    (void)path, (void)context;
    return false;
}

static rill_status go_on(const char *path, uint64_t n_results, void *context)
{
    (void)path, (void)n_results, (void)context;
    return RILL_OK;
}

/* ---- The files' names ---- */

static int stem_length(const char *path)
{
    return (int)(strlen(path) - strlen(".wav"));
}

static int by_stem(const void *a, const void *b)
{
    const char *x = *(char *const *)a, *y = *(char *const *)b;
    int order = memcmp(x, y, (size_t)MIN(stem_length(x), stem_length(y)));
    return order ? order : stem_length(x) - stem_length(y);
}

/* Where there is both an a.wav and an a.WAV, they become a.npy and a.WAV.npy. */
static char **name_results(char *paths[], size_t n, const char *folder)
{
    char **results = calloc(n + 1, sizeof *results);
    qsort(paths, n, sizeof *paths, by_stem);
    for (size_t i = 0; i < n; i++) {
        const char *name = strrchr(paths[i], '/') + 1;
        bool has_twin = (i > 0 && !by_stem(&paths[i], &paths[i - 1])) ||
                        (i + 1 < n && !by_stem(&paths[i], &paths[i + 1]));
        int length = stem_length(name);
        if (has_twin && strcmp(name + length, ".wav") != 0)
            length = (int)strlen(name);
        if (!results || asprintf(&results[i], "%s/%.*s.npy", folder, length, name) < 0)
            errx(1, "out of memory");
    }
    return results;
}

int main(int argc, char **argv)
{
    static char **paths, **results, *state;
    const char *device = NULL;
    bool restarts = false;
    const struct cli_option options[] = {
        {"bands", .count = &bands}, {"restart", .flag = &restarts}, {"device", &device}, {0}};
    int first = cli_parse(argc, argv, usage, options);
    if (argc - first != 2)
        errx(2, "it needs a folder of WAV files, and one for the results; try --help");
    if (bands != 80 && bands != 128)
        errx(2, "--bands must be 80 or 128, not %zu", bands);
    const char *folder = argv[first], *out = argv[first + 1];
    size_t n;
    paths = cli_list_files(folder, (const char *[]){".wav", NULL}, &n);
    if (!n)
        errx(1, "%s has no WAV files", folder);
    if ((mkdir(out, 0777) && errno != EEXIST) || asprintf(&state, "%s/.mel.state", out) < 0)
        err(1, "cannot create %s", out);
    results = name_results(paths, n, out);

    rill_runtime *rt = rill_runtime_new(RILL_OPTIONS(.device = device));
    if (!rt || !(spectrogram = rill_program_new(rt, log_mel, 1, 2, NULL)))
        errx(1, "%s", rill_last_error());
    rill_group *group = rill_group_new(rt);
    cli_cancel_on_signal(group);
    rill_status status = rill_batch_run(
        group,
        RILL_BATCH(.read = read_chunk, .compute = compute_chunk, .write = write_chunk,
                   .failed = complain, .progress = cli_batch_progress, .names = paths, .count = n,
                   .item_size = sizeof(struct chunk), .targets = results, .state = state,
                   .incremental = 1, .restart = restarts, .may_remove = never, .none_left = go_on,
                   .settings = bands == 80 ? "80 bands" : "128 bands"));
    int signal = cli_cancel_on_signal(NULL);
    if (status)
        warnx("%s", signal ? "stopped; run it again to go on" : rill_last_error());
    sound_close(&sound);
    rill_group_free(group);
    rill_program_free(spectrogram);
    cli_check(rill_runtime_free(rt));
    return status && signal ? 128 + signal : status != RILL_OK;
}
