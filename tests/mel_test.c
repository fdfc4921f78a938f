/* examples/mel on generated WAV files, against Whisper's recipe in plain doubles. */
#include "tests/shell.h"

#include <math.h>
#include <sys/stat.h>

enum { RATE = 16000, SAMPLES = 30 * RATE, FRAMES = 3000, WINDOW = 400, HOP = 160, BINS = 201 };

/* ---- The reference ---- */

static double to_mel(double hertz)
{
    return hertz < 1000 ? 3 * hertz / 200 : 15 + 27 * log(hertz / 1000) / log(6.4);
}

static double to_hertz(double mel)
{
    return mel < 15 ? 200 * mel / 3 : 1000 * pow(6.4, (mel - 15) / 27);
}

static void find_filter(double weights[BINS], int band, int bands)
{
    double at[3];
    for (int i = 0; i < 3; i++)
        at[i] = to_hertz(to_mel(8000) * (band + i) / (bands + 1));
    for (int k = 0; k < BINS; k++) {
        double hertz = 40.0 * k, foot = hertz < at[1] ? at[0] : at[2];
        weights[k] = fmax(0, (hertz - foot) / (at[1] - foot)) * 2 / (at[2] - at[0]);
    }
}

/* A sum for each bin. `x` has `n` samples, and then zeros. */
static void find_power(double power[BINS], const double x[], int n, int frame)
{
    static double cosines[WINDOW];
    for (int i = WINDOW; !cosines[0] && i-- > 0;)
        cosines[i] = cos(2 * M_PI * i / WINDOW);
    double re[BINS] = {0}, im[BINS] = {0};
    for (int i = 0; i < WINDOW; i++) {
        int at = abs(frame * HOP + i - WINDOW / 2);
        at = at < SAMPLES ? at : 2 * (SAMPLES - 1) - at;
        double value = at < n ? x[at] * (1 - cosines[i]) / 2 : 0;
        for (int k = 0; value != 0 && k < BINS; k++) {
            re[k] += value * cosines[i * k % WINDOW];
            im[k] += value * cosines[(i * k + WINDOW / 4) % WINDOW];
        }
    }
    for (int k = 0; k < BINS; k++)
        power[k] = re[k] * re[k] + im[k] * im[k];
}

static void find_spectrogram(double levels[][FRAMES], const double x[], int n, int bands)
{
    static double filters[128][BINS];
    for (int band = 0; band < bands; band++)
        find_filter(filters[band], band, bands);
    double highest = -INFINITY, power[BINS];
    for (int frame = 0; frame < FRAMES; frame++) {
        find_power(power, x, n, frame);
        for (int band = 0; band < bands; band++) {
            double sum = 0;
            for (int k = 0; k < BINS; k++)
                sum += filters[band][k] * power[k];
            highest = fmax(highest, levels[band][frame] = log10(fmax(sum, 1e-10)));
        }
    }
    for (int band = 0; band < bands; band++)
        for (int frame = 0; frame < FRAMES; frame++)
            levels[band][frame] = fmax(levels[band][frame], highest - 8) / 4 + 1;
}

/* `x` is the recording at 16 kHz. */
static void expect_spectrograms(const char *name, const double x[], int n, int bands)
{
    static double expected[128][FRAMES];
    static float found[128][FRAMES];
    int chunks = MAX(1, (n + SAMPLES - 1) / SAMPLES);
    rill_tensor *all = rill_load(s, scratch(name), NULL);
    OK(rill_status_of(all));
    EXPECT(rill_dtype_of(all) == RILL_FLOAT32 && rill_shape_of(all).rank == 3);
    EXPECT(rill_dim(all, 0) == chunks && rill_dim(all, 1) == bands && rill_dim(all, 2) == FRAMES);
    for (int chunk = 0; chunk < chunks; chunk++, x += SAMPLES, n -= SAMPLES) {
        OK(rill_read(rill_select(s, all, 0, chunk), found, (size_t)bands * sizeof *found));
        find_spectrogram(expected, x, n, bands);
        for (int band = 0; band < bands; band++)
            for (int i = 0; i < FRAMES; i++)
                EXPECT_THAT(fabs(found[band][i] - expected[band][i]) < 2e-4,
                            "%s has %g at [%d, %d, %d], not %g", name, found[band][i], chunk, band,
                            i, expected[band][i]);
    }
}

/* ---- Recordings ---- */

enum { PCM = 1, FLOATING = 3, HEADER = 44 };

struct format {
    uint32_t rate;
    uint16_t tag, bits, channels;
};

static const struct format usual = {RATE, PCM, 16, 1};
static double samples[SAMPLES * 4];

static void put(FILE *file, uint64_t value, int bytes)
{
    for (int i = 0; i < bytes; i++)
        fputc((int)(value >> 8 * i & 255), file);
}

static void put_sample(FILE *file, double x, struct format format)
{
    float narrow = (float)x;
    if (format.tag == FLOATING)
        fwrite(format.bits == 32 ? (void *)&narrow : &x, format.bits / 8, 1, file);
    else
        put(file, (uint64_t)(llround(ldexp(x, format.bits - 1)) + (format.bits == 8 ? 128 : 0)),
            format.bits / 8);
}

/* Of the first `n` samples. They are the mean of the channels, which differ. */
static void write_wav(const char *name, int n, struct format format)
{
    uint64_t frame = format.channels * format.bits / 8U, bytes = (uint64_t)n * frame;
    mkdir(scratch("in"), 0777);
    FILE *file = fopen(scratch(name), "w");
    EXPECT(file);
    fputs("RIFF", file), put(file, HEADER - 8 + bytes, 4);
    fputs("WAVEfmt ", file), put(file, 16, 4);
    put(file, format.tag, 2), put(file, format.channels, 2), put(file, format.rate, 4);
    put(file, format.rate * frame, 4), put(file, frame, 2), put(file, format.bits, 2);
    fputs("data", file), put(file, bytes, 4);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < format.channels; j++)
            put_sample(file, samples[i] + (2 * j + 1 - format.channels) * (i % 3) / 32.0, format);
    EXPECT(!fclose(file));
}

static void overwrite(const char *name, long at, uint32_t value)
{
    FILE *file = fopen(scratch(name), "r+");
    EXPECT(file && !fseek(file, at, SEEK_SET));
    put(file, value, 4);
    EXPECT(!fclose(file));
}

/* A rising tone in noise, which 8 bits hold exactly. */
static void make_chirp(int n)
{
    uint64_t seed = 1;
    for (int i = 0; i < n; i++)
        samples[i] = (round(50 * sin(1e-4 * i * i)) + (double)random_below(&seed, 5) - 2) / 128;
}

/* Tones that fade in and out, so that the same sound can be sampled at any rate. One more, which
 * 16 kHz cannot hold, is there if the rate can. */
static int make_tones(double seconds, double rate)
{
    int n = (int)(seconds * rate);
    for (int i = 0; i < n; i++) {
        double t = i / rate, angle = 2 * M_PI * t;
        double fade = pow(sin(M_PI / 2 * fmin(1, 10 * fmin(t, seconds - t))), 4);
        samples[i] = fade * (sin(441.3 * angle) / 4 + sin(3700.7 * angle + 9 * sin(angle)) / 16 +
                             (rate > 2 * 8300 ? sin(8300 * angle) / 2 : 0));
    }
    return n;
}

/* ---- The tests ---- */

TEST_EACH(spectrograms_are_whispers, 2, NEEDS_SNDFILE)
{
    start(NULL);
    int bands = variant ? 128 : 80, n = variant ? SAMPLES : SAMPLES + 1000;
    make_chirp(n);
    write_wav("in/long.wav", n, usual);
    write_wav("in/one sample.wav", 1, usual);
    write_wav("in/empty.wav", 0, usual);
    EXPECT_THAT(run("mel in out %s", variant ? "--bands 128" : "") == 0, "%s", errors);
    expect_spectrograms("out/long.npy", samples, n, bands);
    expect_spectrograms("out/one sample.npy", samples, 1, bands);
    expect_spectrograms("out/empty.npy", samples, 0, bands);
}

TEST_IF(every_sample_format_and_name_gives_the_same, NEEDS_SNDFILE)
{
    static const struct {
        const char *file, *result;
        struct format format;
    } cases[] = {
        {"in/LOUD.WAV", "out/LOUD.npy", {RATE, PCM, 8, 1}},
        {"in/-take 1.2 %s\n.wav", "out/-take 1.2 %s\n.npy", {RATE, PCM, 16, 2}},
        {"in/caf\xe9 \xc3\xa9.wav", "out/caf\xe9 \xc3\xa9.npy", {RATE, PCM, 24, 6}},
        {"in/twin.wav", "out/twin.npy", {RATE, PCM, 32, 1}},
        {"in/twin.Wav", "out/twin.Wav.npy", {RATE, FLOATING, 32, 2}},
        {"in/twin.b.wav", "out/twin.b.npy", {RATE, FLOATING, 64, 3}},
        {"in/piped.wav", "out/piped.npy", {RATE, PCM, 16, 1}},
        {"in/streamed.wav", "out/streamed.npy", {RATE, PCM, 16, 1}},
        {"in/whole.wav", "out/whole.npy", {RATE, PCM, 16, 1}},
        {"in/outer.wav", "out/outer.npy", {RATE, PCM, 16, 1}},
        {"in/tagged.wav", "out/tagged.npy", {RATE, PCM, 16, 1}},
        {"in/xmp.wav", "out/xmp.npy", {RATE, PCM, 16, 1}},
    };
    start(NULL);
    make_chirp(3001);
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        write_wav(cases[i].file, 3001, cases[i].format);
    overwrite("in/piped.wav", 4, UINT32_MAX);
    overwrite("in/piped.wav", HEADER - 4, UINT32_MAX);
    overwrite("in/streamed.wav", HEADER - 4, UINT32_MAX - (HEADER - 8));
    overwrite("in/whole.wav", HEADER - 4, HEADER + 2 * 3001);
    overwrite("in/outer.wav", HEADER - 4, HEADER - 8 + 2 * 3001);
    EXPECT_EQ(run("printf '_PMX%%9000s' >>in/xmp.wav"), 0);
    EXPECT_EQ(run("printf 'ID3%%9000s' >>in/tagged.wav; echo >in/._LOUD.WAV; echo >in/wav"), 0);
    EXPECT_THAT(run("mel in/ out && ls -q out | wc -l") == 0, "%s", errors);
    EXPECT_EQ(strtol(out, NULL, 10), COUNT_OF(cases));
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        expect_spectrograms(cases[i].result, samples, 3001, 80);
}

/* The long one shows that chunks join up. */
TEST_EACH(other_rates_are_resampled_without_aliases, 4, NEEDS_SNDFILE)
{
    static const uint32_t rates[] = {44100, 8000, 48000, 22051};
    start(NULL);
    double seconds = variant ? 1 : 31;
    write_wav("in/a.wav", make_tones(seconds, rates[variant]),
              (struct format){rates[variant], FLOATING, 32, 1});
    EXPECT_THAT(run("mel in out") == 0, "%s", errors);
    expect_spectrograms("out/a.npy", samples, make_tones(seconds, RATE), 80);
}

TEST_IF(a_bad_recording_is_named_and_fails_alone, NEEDS_SNDFILE)
{
    static const char *const causes[][2] = {
        {"cut.wav", "it is cut short: it has 956 of its 2000 bytes"},
        {"folder.wav", "it is not a regular file"},
        {"header.wav", "it is damaged, or no WAV file"},
        {"link.wav", "cannot open it: No such file"},
        {"nan.wav", "NaN"},
        {"nothing.wav", "it has no bytes"},
        {"rate.wav", "its sample rate is 2000000000"},
        {"text.wav", "it is damaged, or no WAV file"},
        {"unfinished.wav", "it lists 0 of its 2000 bytes"},
    };
    start(NULL);
    make_chirp(1000);
    write_wav("in/ok.wav", 1000, usual);
    write_wav("in/rate.wav", 1000, (struct format){2000000000, PCM, 16, 1});
    write_wav("in/unfinished.wav", 1000, usual);
    overwrite("in/unfinished.wav", HEADER - 4, 0);
    samples[SAMPLES + 5] = NAN; /* after a chunk that is written */
    write_wav("in/nan.wav", 3 * SAMPLES, (struct format){RATE, FLOATING, 32, 1});
    EXPECT_EQ(run("cd in; head -c 1000 ok.wav >cut.wav; head -c 30 ok.wav >header.wav; mkdir "
                  "folder.wav; ln -s gone link.wav; : >nothing.wav; seq 100 >text.wav"),
              0);
    EXPECT_EQ(run("mel in out"), 1);
    char *rest = errors;
    for (size_t i = 0; i < COUNT_OF(causes); i++) {
        const char *line = strsep(&rest, "\n");
        EXPECT_TEXT(line, causes[i][0]);
        EXPECT_TEXT(line, causes[i][1]);
    }
    expect_spectrograms("out/ok.npy", samples, 1000, 80);
    EXPECT_EQ(run("LC_ALL=C ls -A out"), 0);
    EXPECT_THAT(!strcmp(out, ".mel.state\nok.npy\n"), "%s", out);
}

TEST_IF(a_rerun_does_only_what_has_changed, NEEDS_SNDFILE)
{
    start(NULL);
    make_chirp(2000);
    write_wav("in/a.wav", 1000, usual);
    write_wav("in/b.wav", 1000, usual);
    EXPECT_EQ(run("mel in out && ln out/a.npy first"), 0);
    write_wav("in/b.wav", 2000, usual);
    EXPECT_EQ(run("mel in out && test out/a.npy -ef first"), 0);
    expect_spectrograms("out/b.npy", samples, 2000, 80);
    EXPECT_EQ(run("mel in out --bands 128"), 0);
    expect_spectrograms("out/a.npy", samples, 1000, 128);

    EXPECT_EQ(run("rm in/a.wav && mel in out --bands 128"), 0);
    EXPECT_EQ(run("mv in/b.wav in/c.wav && mel in out --bands 128"), 0);
    expect_spectrograms("out/a.npy", samples, 1000, 128);
    expect_spectrograms("out/b.npy", samples, 2000, 128);
    expect_spectrograms("out/c.npy", samples, 2000, 128);
}

TEST_IF(mel_explains_a_wrong_command, NEEDS_SNDFILE)
{
    EXPECT_EQ(run("mel in"), 2);
    EXPECT_TEXT(errors, "try --help");
    EXPECT_EQ(run("mel --bands 64 in out"), 2);
    EXPECT_TEXT(errors, "80 or 128");
    EXPECT_EQ(run("mel in out"), 1);
    EXPECT_TEXT(errors, "in: No such file");
    EXPECT_EQ(run("mkdir in && mel in out"), 1);
    EXPECT_TEXT(errors, "in has no WAV files");
}
