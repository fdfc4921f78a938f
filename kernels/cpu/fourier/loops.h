/* The inner loops of the Fourier transforms, which are compiled once for each instruction set.
 *
 * Each lane of a vector has a transform of its own, so the arithmetic needs no shuffles, and no
 * lane affects another. The transforms lie in a tile, which is an array of vectors. Point j is
 * vector 2j, of real parts, and vector 2j + 1, of imaginary ones.
 *
 * Loads and stores are given a table of slots, which says what vector of the tile has each real of
 * a signal. It puts the points in digit-reversed order. For an inverse transform it also swaps
 * their real and imaginary parts, which makes that a forward one.
 */
#ifndef KERNELS_CPU_FOURIER_LOOPS_H
#define KERNELS_CPU_FOURIER_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A butterfly's cost and error grow with its radix. About here they meet those of Bluestein's
 * method. */
enum { LARGEST_RADIX = 251 };

typedef uint32_t fft_slot;

/* Joins each `radix` neighbouring transforms of `span` points into one. */
struct fft_pass {
    int64_t radix, span;
    const void *twiddles; /* complex, [span, radix - 1] */
    const void *roots;    /* of unity, for an odd radix */
};

/* Lane i is row i, or column i of real or of complex numbers. */
enum fft_layout { IN_ROWS, IN_REAL_COLUMNS, IN_COMPLEX_COLUMNS, N_FFT_LAYOUTS };

/* Where the first `lanes` lanes lie in memory. Each has `count` reals. */
struct fft_signals {
    enum fft_layout layout;
    char *data;
    int64_t count, lanes;
    int64_t lead; /* the reals from one row to the next */
    bool streams; /* past the cache; see fft_can_stream() */
};

/* A transform of `count` points in each lane, by decimation in time. */
struct fft_passes {
    int64_t count;
    int64_t tiles; /* that it takes to give each of those points a lane instead */
    const struct fft_pass *first, *last;
    const fft_slot *order; /* where each point must lie beforehand */
};

/* Pieces of memory, each as large as a point and `lead` bytes from the last. */
struct fft_region {
    const char *first;
    int64_t pieces, lead;
};

/* Memory would be idle while a tile is transformed, so the butterflies take turns to fetch what
 * will be loaded or stored next. That need not exist. */
enum { PACE_POINTS = 256 };
struct fft_prefetch {
    struct fft_region regions[2];
    int64_t pace; /* the pieces of each to fetch while a pass goes over that many points */
};

/* Tiles that are `apart` bytes from each other, and which `count` of their points to store. */
struct fft_turned {
    char *tiles;
    int64_t apart;
    const fft_slot *order;
    int64_t count;
    bool streams;
};

/* 2n reals are transformed as n complex numbers. Mixing each term k of that with term n - k gives
 * twice the n + 1 terms of the reals, or goes back from those. */
struct fft_mixing {
    int64_t n;
    const void *twiddles; /* complex, for each k up to n / 2 */
    bool is_inverse;
};

struct fourier_loops {
    int64_t lanes;
    /* The lanes beyond the signals' are given numbers too, and are not stored. */
    void (*load[N_FFT_LAYOUTS])(void *tile, const fft_slot *slots, const struct fft_signals *in);
    void (*store[N_FFT_LAYOUTS])(const struct fft_signals *out, const void *tile,
                                 const fft_slot *slots, double scale);
    /* In place, on points that are `stride` apart. */
    void (*transform)(void *tile, int64_t stride, const struct fft_passes *passes,
                      struct fft_prefetch *prefetch);
    /* Multiply each point by one of the complex `numbers`. */
    void (*twiddle)(void *tile, const void *numbers, int64_t count);
    /* Multiply by the points of `twiddles`, and transpose in squares, so that lanes become points.
     * Each square goes to a tile of its own. */
    void (*turn)(const struct fft_turned *out, void *tile, const void *twiddles, int64_t count);
    /* Swap the parts of each point, and multiply it by one of the points of `factors`. The results
     * go where `order` says, if there is one. */
    void (*swap_and_multiply)(void *out, const fft_slot *order, const void *tile,
                              const void *factors, int64_t count);
    void (*mix_tile)(void *tile, const fft_slot *slots, const struct fft_mixing *mixing);
    /* For each k from `first`, which is at least 1, below `end`. It may be in place. */
    void (*mix_row)(void *out, const void *in, const struct fft_mixing *mixing, double scale,
                    int64_t first, int64_t end);
};

#define FOURIER_TABLES(isa) extern const struct fourier_loops fourier32_##isa, fourier64_##isa

FOURIER_TABLES(baseline);
FOURIER_TABLES(avx2);
FOURIER_TABLES(avx512);

#endif
