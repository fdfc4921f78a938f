/* Data: blocks of bytes whose accesses are tracked. A datum serves any thread.
 *
 * Inside a task, these calls follow the rule for children: they may use only data that the task
 * named or created, and tensors' data.
 */
#ifndef RILL_DATA_H
#define RILL_DATA_H

#include <rill/dtype.h>
#include <rill/runtime.h>

RILL_BEGIN_DECLS

typedef struct rill_data rill_data;

/** How a task uses a datum. */
enum {
    RILL_READ = 1,
    RILL_WRITE = 2, /**< replaces all of it; the old bytes are undefined */
    RILL_READ_WRITE = 3,
    RILL_COMMUTE = 7, /**< updates it alone, in any order with neighbouring RILL_COMMUTE tasks */
    RILL_REDUCE = 11  /**< accumulates into a partial result; see rill_data_reduce_by() */
};

/**
 * Track the caller's memory. It is Rill's from a submit that names it until every group that named
 * it has been waited for. A range that overlaps another wrapped one is refused.
 */
RILL_API rill_data *rill_data_wrap(rill_runtime *rt, void *host, size_t bytes);

/**
 * Take memory over for good. `drop(context)` is called, on any thread, once the datum is released
 * and no task needs it. If this returns NULL the memory is still the caller's.
 */
RILL_API rill_data *rill_data_adopt(rill_runtime *rt, void *host, size_t bytes,
                                    void (*drop)(void *), void *context);

/** A datum that is allocated, aligned to 64 bytes, where it is first written. */
RILL_API rill_data *rill_data_new(rill_runtime *rt, size_t bytes);

/** One more handle on the datum, to be released like the first. Returns `data`. */
RILL_API rill_data *rill_data_retain(rill_data *data);

/** In bytes; 0 for NULL. */
RILL_API size_t rill_data_size(const rill_data *data);

/**
 * A number that differs from the one before if the datum may have changed between the two calls:
 * a write to it has been submitted, or a wait has given its wrapped memory back. Does not wait.
 */
RILL_API uint64_t rill_data_version(rill_data *data);

/** Give up the handle. Does not wait: tasks that name the datum keep it alive. */
RILL_API void rill_data_release(rill_data *data);

/** Wait for the datum's writer, and copy it out or say why that failed. `bytes` is its size. */
RILL_API rill_status rill_data_read(rill_data *data, void *out, size_t bytes);

/** Replace the datum, ordered like a task. `bytes` is its size; `in` is not kept. */
RILL_API rill_status rill_data_write(rill_data *data, const void *in, size_t bytes);

/**
 * Wait for a turn like a task's in `mode` (read, write or both) and set `*host` to the bytes, in
 * place. Conflicting tasks wait until this thread calls rill_data_relinquish().
 */
RILL_API rill_status rill_data_acquire(rill_data *data, uint32_t mode, void **host);
RILL_API rill_status rill_data_relinquish(rill_data *data);

/** Wait for the tasks that name the datum, and say whether `device` has its value. */
RILL_API rill_status rill_data_is_on(rill_data *data, const rill_device *device, bool *valid);

/** Name the datum in messages. Call it before any task names the datum. */
RILL_API rill_status rill_data_set_name(rill_data *data, const char *name);

/** These run on any thread, several at once on different buffers, and may not call Rill. */
typedef void rill_identity_fn(void *value, size_t bytes, void *context);
typedef void rill_combine_fn(void *into, const void *from, size_t bytes, void *context);

/**
 * Allow RILL_REDUCE. Tasks that overlap in time accumulate into separate partial results, which
 * start as `identity` and are folded into the datum with `combine`, in any order. A datum that
 * nothing has written starts as `identity` too. Call it before any task names the datum.
 */
RILL_API rill_status rill_data_set_reduction(rill_data *data, rill_identity_fn *identity,
                                             rill_combine_fn *combine, void *context);

typedef enum rill_reduction {
    RILL_SUM = 1, /**< of numbers; integers wrap */
    RILL_MIN = 2, /**< of bools and real numbers; a NaN wins, and -0 is below 0 */
    RILL_MAX = 3
} rill_reduction;

/** The same with a ready-made reduction, for each element of an array of `dtype`. */
RILL_API rill_status rill_data_reduce_by(rill_data *data, rill_reduction reduction,
                                         rill_dtype dtype);

/**
 * Split the datum, without a copy, into `count` consecutive blocks that tasks use independently.
 * `sizes` add up to its size; NULL means equal blocks. Until rill_data_join() the whole may not be
 * named, and after it the blocks may not. Release each block like any datum. Neither call waits.
 *
 * A tensor's datum is split for reading: it may still be named, and its blocks need no join.
 */
RILL_API rill_status rill_data_split(rill_data *data, size_t count, const size_t sizes[],
                                     rill_data *blocks[]);
RILL_API rill_status rill_data_join(rill_data *data);

/* ---- Tiles: a split along up to three axes, in which a task may read around a tile. ---- */

enum {
    RILL_CORNERS = 1, /**< a halo reaches into the diagonal neighbours too */
    /** The array's outer elements, as deep as the halo, are its boundary. They have thin tiles of
     * their own, which only rill_tiles_find() gives, so every other tile has a whole halo. */
    RILL_FRAME = 2
};

/** Sizes count elements, and the last axis is the one along which they are adjacent. */
typedef struct rill_tiling {
    size_t size;
    size_t element RILL_ZERO;   /**< the bytes of one */
    int64_t shape[3] RILL_ZERO; /**< of the array; 0 past its last axis */
    /** 0 is the whole axis. The last tile has the rest, or joins the one before if that is less
     * than the halo. */
    int64_t tile[3] RILL_ZERO;
    int64_t halo[3] RILL_ZERO; /**< how far a task reads past a tile, on both sides */
    uint64_t flags RILL_ZERO;  /**< any of RILL_CORNERS and RILL_FRAME */
} rill_tiling;

#define RILL_TILING(...) RILL_SIZED(rill_tiling, __VA_ARGS__)

/** It lasts as long as its `data`, so a task that names the tile may take it as its `arg`. */
typedef struct rill_tile_info {
    rill_data *data; /**< rill_data_read() and rill_data_write() see its elements with no gaps */
    /** For RILL_READ by a task: the tile's buffer, with its neighbours' nearest elements around it.
     * It ends where the array does. */
    rill_data *halo;
    int64_t begin[3], shape[3]; /**< in the array; 0 and 1 past its last axis */
    /** On the host, a buffer points at the tile's first element, in its place in the array. */
    int64_t stride[3];
    /** On a device, a buffer has a margin for the halo, which a kernel must not write. */
    int64_t device_offset, device_stride[3];
    bool is_dense; /**< on the host, there are no gaps between its elements */
} rill_tile_info;

typedef struct rill_tiles rill_tiles;

/** Split the datum into tiles, by the rules of rill_data_split(). NULL on failure. */
RILL_API rill_tiles *rill_tiles_new(rill_data *data, const rill_tiling *tiling);

/** rill_data_wrap() an array of the tiling's shape, and split that. */
RILL_API rill_tiles *rill_tiles_wrap(rill_runtime *rt, void *host, const rill_tiling *tiling);

/** Join the datum, unless that has been done, and release the tiles and halos. Does not wait. */
RILL_API rill_status rill_tiles_free(rill_tiles *tiles);

/** The number of tiles, and one of them in row-major order. NULL on failure. */
RILL_API size_t rill_tiles_count(const rill_tiles *tiles);
RILL_API const rill_tile_info *rill_tiles_get(const rill_tiles *tiles, size_t index);

/** The tile that has this element of the array. An index past its last axis is 0. */
RILL_API const rill_tile_info *rill_tiles_find(const rill_tiles *tiles, int64_t i, int64_t j,
                                               int64_t k);

/** Of a tile or a halo; NULL for any other datum. */
RILL_API const rill_tile_info *rill_data_tile_info(const rill_data *data);

RILL_END_DECLS
#endif
