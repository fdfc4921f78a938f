#include "sound.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

/* ---- The length in a WAV file's header. libsndfile reads what it can, and does not say if that
 * is wrong. ---- */

struct extent {
    int64_t start; /* 0 if it is unknown */
    uint64_t bytes;
};

static uint64_t number_at(const unsigned char bytes[], int size, bool is_big_endian)
{
    uint64_t number = 0;
    for (int i = 0; i < size; i++)
        number = number << 8 | bytes[is_big_endian ? i : size - 1 - i];
    return number;
}

/* A program that writes to a pipe cannot go back to fill in the length, so it gives about the
 * largest that is signed, or unsigned. */
static bool is_placeholder(uint64_t bytes)
{
    return bytes >= 0xffff0000 || (bytes >= 0x7fff0000 && bytes <= 0x80000000);
}

/* After 12 bytes come chunks, each with a name and a length. RF64 has the samples' at byte 28. */
static struct extent find_samples(int descriptor)
{
    unsigned char head[36], chunk[8];
    if (pread(descriptor, head, sizeof head, 0) != sizeof head || memcmp(head + 8, "WAVE", 4) != 0)
        return (struct extent){0};
    for (int64_t at = 12; pread(descriptor, chunk, sizeof chunk, at) == sizeof chunk;) {
        uint64_t bytes = number_at(chunk + 4, 4, !memcmp(head, "RIFX", 4));
        at += sizeof chunk;
        if (memcmp(chunk, "data", 4) != 0)
            at += (int64_t)(bytes + bytes % 2);
        else if (!memcmp(head, "RF64", 4))
            return (struct extent){at, number_at(head + 28, 8, false)};
        else
            return (struct extent){is_placeholder(bytes) ? 0 : at, bytes};
    }
    return (struct extent){0};
}

/* Such as "LIST", "ID3", "TAG" or "_PMX". */
static bool has_name_at(int descriptor, int64_t at)
{
    unsigned char name[3];
    return pread(descriptor, name, sizeof name, at) == sizeof name &&
           (isalpha(name[0]) || name[0] == '_') && isalnum(name[1]) && isalnum(name[2]);
}

static rill_status check_length(int descriptor, int64_t file_bytes)
{
    enum { MOST_PADDING = 4096 };
    struct extent samples = find_samples(descriptor);
    /* Some programs give the length of the whole file, or of its outermost chunk. */
    uint64_t rest = (uint64_t)file_bytes - samples.bytes;
    if (!samples.start || rest == 0 || rest == 8)
        return RILL_OK;
    unsigned long long listed = samples.bytes, present = (uint64_t)(file_bytes - samples.start);
    if (listed > present)
        return rill_fail(RILL_ERR_FORMAT, "it is cut short: it has %llu of its %llu bytes of sound",
                         present, listed);
    if (present - listed > (listed ? MOST_PADDING : 0) &&
        !has_name_at(descriptor, samples.start + (int64_t)(listed + listed % 2)))
        return rill_fail(RILL_ERR_FORMAT,
                         "its header is unfinished: it lists %llu of its %llu bytes of sound",
                         listed, present);
    return RILL_OK;
}

/* ---- Reading ---- */

rill_status sound_open(struct sound *sound, const char *path)
{
    *sound = (struct sound){0};
    struct stat status;
    if (!stat(path, &status) && (!S_ISREG(status.st_mode) || !status.st_size))
        return rill_fail(RILL_ERR_FORMAT,
                         S_ISREG(status.st_mode) ? "it has no bytes" : "it is not a regular file");
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return rill_fail(RILL_ERR_IO, "cannot open it: %s", strerror(errno));
    SF_INFO info = {0};
    SNDFILE *file = sf_open_fd(descriptor, SFM_READ, &info, SF_TRUE);
    if (!file)
        return rill_fail(RILL_ERR_FORMAT, "it is damaged, or no WAV file: %s", sf_strerror(NULL));
    *sound = (struct sound){file, info.samplerate, info.frames, .channels = info.channels};
    return check_length(descriptor, status.st_size);
}

void sound_close(struct sound *sound)
{
    if (sound->file)
        sf_close(sound->file);
    sound->file = NULL;
}

static void mix(float means[], const float frames[], int64_t n, int64_t channels)
{
    for (int64_t i = 0; i < n; i++) {
        float sum = 0;
        for (int64_t j = 0; j < channels; j++)
            sum += frames[i * channels + j];
        means[i] = sum / (float)channels;
    }
}

rill_status sound_read(struct sound *sound, float samples[], int64_t n)
{
    enum { BLOCK = 8192 }; /* libsndfile allows 1,024 channels */
    float frames[BLOCK];
    while (n > 0 && sound->position < sound->length) {
        int64_t count = MIN(MIN(n, BLOCK / sound->channels), sound->length - sound->position);
        if (sf_readf_float(sound->file, frames, count) != count)
            return rill_fail(RILL_ERR_FORMAT, "it cannot be read past %.1f s: %s",
                             (double)sound->position / (double)sound->rate,
                             sf_error(sound->file) ? sf_strerror(sound->file) : "it is cut short");
        mix(samples, frames, count, sound->channels);
        samples += count, n -= count, sound->position += count;
    }
    memset(samples, 0, (size_t)n * sizeof *samples);
    return RILL_OK;
}
