/* Reading a sound file from start to end, as one channel. */
#ifndef EXAMPLES_SOUND_H
#define EXAMPLES_SOUND_H

#include <rill/tensor.h>
#include <sndfile.h>

struct sound {
    SNDFILE *file;
    int64_t rate;     /* samples a second */
    int64_t length;   /* in samples */
    int64_t position; /* how many of them have been read */
    int64_t channels;
};

/* Fails if the file is damaged or cut short. Undo with sound_close(), even then. */
rill_status sound_open(struct sound *sound, const char *path);
void sound_close(struct sound *sound);

/* The next `n` samples, each the mean of the channels, with 1 for full scale. Past the end they are
 * zeros. */
rill_status sound_read(struct sound *sound, float samples[], int64_t n);

#endif
