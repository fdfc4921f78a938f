/* The interface between Rill and a backend: the built-in CPU one, or a plugin.
 *
 * A backend implements a few kernel classes, not a kernel per op. A plugin called NAME is the file
 * rill-backend-NAME.so, which exports rill_backend_entry() and links to nothing in librill. Its
 * devices are "NAME:0", "NAME:1" and so on.
 *
 * Rill calls a plugin's open(), accepts(), prepare() and close() from any thread, and the rest from
 * one thread per device.
 *
 * rill_host, rill_backend, rill_kernel, rill_device_task and rill_device_info may grow at their
 * end; the other structs here never change. New opcodes, kinds and dtypes may come.
 */
#ifndef RILL_BACKEND_H
#define RILL_BACKEND_H

#include <rill/dtype.h>
#include <rill/nn.h>
#include <rill/task.h>

RILL_BEGIN_DECLS

#define RILL_BACKEND_VERSION 1

/* ---- Maps: small element-wise programs over strided operands. ---- */

#define RILL_MAP_MAX_RANK 64
#define RILL_MAP_MAX_INPUTS 16
#define RILL_MAP_MAX_STEPS 160

typedef enum rill_opcode {
    RILL_OP_LOAD = 0,     /**< an element of inputs[args[0]]; bool is normalised to 0 or 1 */
    RILL_OP_CONSTANT = 1, /**< the step's `constant` */
    RILL_OP_RESULT = 2,   /**< in an `after` map, the kernel's own result */
    RILL_OP_CAST = 3, /**< as rill_astype(). Only loads and casts use floats of 16 bits or fewer. */
    /* The rest are the ops of the same name, on operands of one dtype. */
    RILL_OP_WHERE = 4,
    RILL_OP_NEGATIVE = 5,
    RILL_OP_ABS = 6,
    RILL_OP_SQUARE = 7,
    RILL_OP_ADD = 8,
    RILL_OP_SUBTRACT = 9,
    RILL_OP_MULTIPLY = 10,
    RILL_OP_MAXIMUM = 11,
    RILL_OP_MINIMUM = 12,
    RILL_OP_DIVIDE = 13,
    RILL_OP_SQRT = 14,
    RILL_OP_EXP = 15,
    RILL_OP_LOG = 16,
    RILL_OP_TANH = 17,
    RILL_OP_EQUAL = 18,
    RILL_OP_NOT_EQUAL = 19,
    RILL_OP_LESS = 20,
    RILL_OP_LESS_EQUAL = 21,
    RILL_OP_GREATER = 22,
    RILL_OP_GREATER_EQUAL = 23,
    RILL_OP_LOGICAL_AND = 24,
    RILL_OP_LOGICAL_OR = 25,
    RILL_OP_LOGICAL_NOT = 26,
    RILL_OP_FLOOR_DIVIDE = 27,
    RILL_OP_REMAINDER = 28,
    RILL_OP_POW = 29,
    RILL_OP_SIGN = 30,
    RILL_OP_FLOOR = 31,
    RILL_OP_CEIL = 32,
    RILL_OP_TRUNC = 33,
    RILL_OP_ROUND = 34,
    RILL_OP_BITWISE_AND = 35,
    RILL_OP_BITWISE_OR = 36,
    RILL_OP_BITWISE_XOR = 37,
    RILL_OP_BITWISE_LEFT_SHIFT = 38,
    RILL_OP_BITWISE_RIGHT_SHIFT = 39,
    RILL_OP_BITWISE_INVERT = 40,
    RILL_OP_SIGNBIT = 41,
    RILL_OP_COPYSIGN = 42,
    RILL_OP_HYPOT = 43,
    RILL_OP_ATAN2 = 44,
    RILL_OP_EXPM1 = 45,
    RILL_OP_LOG1P = 46,
    RILL_OP_LOG2 = 47,
    RILL_OP_LOG10 = 48,
    RILL_OP_SIN = 49,
    RILL_OP_COS = 50,
    RILL_OP_TAN = 51,
    RILL_OP_ASIN = 52,
    RILL_OP_ACOS = 53,
    RILL_OP_ATAN = 54,
    RILL_OP_SINH = 55,
    RILL_OP_COSH = 56,
    RILL_OP_ASINH = 57,
    RILL_OP_ACOSH = 58,
    RILL_OP_ATANH = 59,
    RILL_OP_ERF = 60,
    RILL_OP_GELU = 61,
    RILL_OP_REAL = 62,
    RILL_OP_IMAG = 63,
    RILL_OP_COMPLEX = 64,
    /** The int64 position that a load of inputs[args[0]] would read. That input has no buffer. */
    RILL_OP_INDEX = 65,
    /** Threefry-2x32-20 of a counter and a key. Word 0 is the low half of each uint64. */
    RILL_OP_RANDOM = 66
} rill_opcode;

/** One value of a map. It is rounded to its dtype, and never contracted with another step. */
typedef struct rill_step {
    uint16_t opcode;
    uint8_t dtype;
    uint8_t n_args; /**< how many `args` are earlier steps */
    uint8_t args[4];
    unsigned char constant[16]; /**< starts with one element of `dtype` */
} rill_step;

/** A view of one of the kernel's buffers. Offsets and strides count elements. */
typedef struct rill_operand {
    size_t buffer;
    int64_t offset;
    const int64_t *strides;
} rill_operand;

/** A value, that of the last step, for each index of `dims` in row-major order. */
typedef struct rill_map {
    size_t rank; /**< at least 1 */
    const int64_t *dims;
    size_t n_inputs;
    const rill_operand *inputs;
    size_t n_steps;
    const rill_step *steps;
} rill_map;

/* ---- Kernels. None is empty. Each fills buffers[0] in row-major order, and any further results
 * follow that, before the inputs. ---- */

typedef enum rill_kernel_kind {
    RILL_KERNEL_MAP = 0, /**< stores `before` */
    /* Reductions: see `before` as [outer, extent, inner], and store [outer, inner]. */
    RILL_KERNEL_SUM = 1,
    RILL_KERNEL_PROD = 2,
    RILL_KERNEL_MAX = 3,
    RILL_KERNEL_MIN = 4,
    RILL_KERNEL_ARGMAX = 5,
    RILL_KERNEL_ARGMIN = 6,
    /* Row normalisations: see `before` as [outer, extent], and store `after` of the result. */
    RILL_KERNEL_SOFTMAX = 7,
    RILL_KERNEL_STANDARDIZE = 8, /**< (x - mean) / sqrt(variance + epsilon) */
    RILL_KERNEL_MATMUL = 9,      /**< stores `after` of the product */
    /* Scans: see `before` as [outer, extent, inner], and store running totals along the extent. */
    RILL_KERNEL_CUMULATIVE_SUM = 10,
    RILL_KERNEL_CUMULATIVE_PROD = 11,
    /* Sorts: see `before` as [outer, extent], and store the int64 indices that put each row in
     * order. Equal values keep their order, and NaN is the largest. */
    RILL_KERNEL_SORT_UP = 12,
    RILL_KERNEL_SORT_DOWN = 13,
    /** Stores [outer, count, inner] of `values`, which is [outer, extent, inner], by `indices`. */
    RILL_KERNEL_GATHER = 14,
    /** Stores `before` as [outer, extent, inner], and adds `values` in order, by `indices`. */
    RILL_KERNEL_SCATTER = 15,
    /** Stores `before` only at the positions that `target` gives, no two of which are the same. */
    RILL_KERNEL_PLACE = 16,
    /* More reductions, of floats. Like a sum, a scatter or a matrix product, each should
     * overflow only if its result does. */
    RILL_KERNEL_MEAN = 17,
    RILL_KERNEL_VARIANCE = 18,  /**< with a divisor of extent - epsilon, which is positive */
    RILL_KERNEL_DEVIATION = 19, /**< the square root of that */
    RILL_KERNEL_RMS_NORM = 20,  /**< a row normalisation: x / sqrt(mean(x^2) + epsilon) */
    /**
     * Sees `before` as [outer, extent, inner], and `target` as bools of [outer, count, extent].
     * Stores their product, [outer, count, inner], in which only infinities and NaNs that meet a
     * true are terms.
     */
    RILL_KERNEL_NONFINITE_SUM = 21,
    /** A sum of floats whose `before` ends in RILL_OP_MULTIPLY. That step's value need not fit. */
    RILL_KERNEL_DOT = 22,
    /** Stores `before` where that is finite, and elsewhere the same element of `product`. */
    RILL_KERNEL_MATMUL_REDO = 23,
    /** Sees the result as [outer, extent, inner], and overwrites parts of it with `values`, by
     * `indices`. Of those that meet, the last stays. */
    RILL_KERNEL_ASSIGN = 24,

    /* If a backend declines one of the next, Rill gives it the same work as other kernels. */

    /* As the sorts, but these store the values, in the dtype of `before`. */
    RILL_KERNEL_SORTED_UP = 25,
    RILL_KERNEL_SORTED_DOWN = 26,
    /** Has two results: the first `inner` indices of each row of RILL_KERNEL_SORT_DOWN, and the
     * values that they pick, in the dtype of `before`. */
    RILL_KERNEL_TOP = 27,
    /* For each element of `before`, how many of the `extent` ascending `values` of `indexing` are
     * below it, or are not above it. Those are dense, have one axis, and have its dtype. */
    RILL_KERNEL_SEARCH_LEFT = 28,
    RILL_KERNEL_SEARCH_RIGHT = 29,
    /** `before` is bool, and holds `inner` times. Stores the positions where it does; or, if
     * `extent` is not 0, their quotients by that and then their remainders. */
    RILL_KERNEL_NONZERO = 30,
    RILL_KERNEL_ATTENTION = 31,         /**< the weights of rill_attending, times its values */
    RILL_KERNEL_ATTENTION_WEIGHTS = 32, /**< the weights alone, for a gradient; `width` is 0 */
    /* See rill_windows. Each has the meaning of the op of its name. */
    RILL_KERNEL_CONV = 33,
    RILL_KERNEL_CONV_TRANSPOSE = 34,
    RILL_KERNEL_MAX_POOL = 35,
    RILL_KERNEL_AVG_POOL = 36,
    RILL_KERNEL_RESIZE = 37,         /**< see rill_resizing */
    RILL_KERNEL_INTEGER_MATMUL = 38, /**< `product`, with rill_integer_factors */
    RILL_KERNEL_INTEGER_CONV = 39,   /**< `windows`, with rill_integer_factors and no bias */
    RILL_KERNEL_BLOCK_MATMUL = 40,   /**< see rill_block_product */
    /** A float32 `product` whose factors have the `factor_dtypes`. It is offered only to a device
     * that has it among its `after_kinds`. */
    RILL_KERNEL_NARROW_MATMUL = 41,
    /** Stores how many elements of `before`, which is unsigned, equal each number below `extent`.
     * With a `target` map, of the kernel's dtype, it stores the sums of their elements of that. */
    RILL_KERNEL_BINCOUNT = 42,
    /** The same for the bins between `extent` + 1 edges, which are given as for a search. A bin has
     * its lower edge, and the last has its upper one too. */
    RILL_KERNEL_HISTOGRAM = 43,

    /* A backend that declines one of these leaves it to the CPU. */

    /**
     * Sees `before` as [outer, extent, inner], and stores `epsilon` times its discrete Fourier
     * transform along the extent. Of real numbers it stores only the first extent / 2 + 1 terms.
     */
    RILL_KERNEL_FFT = 44,
    /**
     * The same for complex numbers, with a positive exponent. If the kernel's dtype is real, then
     * `before` has only the first extent / 2 + 1 terms, and the rest are their conjugates. The
     * imaginary part of a term that is its own conjugate is not read.
     */
    RILL_KERNEL_INVERSE_FFT = 45,
    RILL_KERNEL_LINALG = 46 /**< see rill_matrices */
} rill_kernel_kind;

/** One side of a product. Each stride fits an int. */
typedef struct rill_matrix {
    rill_operand batch; /**< where each matrix starts */
    int64_t lead;       /**< the stride between rows, or between columns if `transposed` */
    bool transposed;
} rill_matrix;

/** [m, k] by [k, n], for each index of `dims`. */
typedef struct rill_product {
    int64_t m, n, k;
    size_t rank; /**< at least 1 */
    const int64_t *dims;
    rill_matrix a, b;
} rill_product;

/** Where a gather reads, or a scatter writes. An index out of range must fail the kernel. */
typedef struct rill_indexing {
    int64_t count;
    rill_operand indices; /**< int64, [outer, count, inner]; each is a position along the extent */
    rill_operand values;  /**< of the kernel's dtype, with three axes */
    bool wraps;           /**< a negative index counts from the end */
} rill_indexing;

/**
 * The scores are `product` times `epsilon`, with a row for each query and a column for each key.
 * A query's weights are the softmax of the scores that it sees, and 0 for the others. What it does
 * not see has no effect, even if that is not finite. An operand in buffer 0 is absent.
 */
typedef struct rill_attending {
    rill_matrix values;
    rill_matrix out;        /**< where the results go: not transposed, but in any order of rows */
    int64_t width;          /**< of `values` */
    rill_dtype cache_dtype; /**< of the keys and values: the kernel's, or a float of 16 bits */
    /** Bool, where false hides a key; or the kernel's, to be added, where -infinity does. */
    rill_dtype mask_dtype;
    rill_operand mask; /**< its strides are for the batch, and then for the queries and the keys */
    /** An int64 for each matrix, which hides the keys from there on. One that is below 0, or above
     * the number of keys, must fail the kernel. */
    rill_operand lengths;
    bool is_causal; /**< query i sees no key after i + `diagonal`, plus the length if it has one */
    int64_t diagonal;
} rill_attending;

/**
 * Tap t of window w reads position w * stride + t * dilation - before, for each w below `output`
 * and t below `size`. Positions outside [0, input) are padding. An average never counts those from
 * input + after on.
 */
typedef struct rill_window_axis {
    int64_t input, output, size, stride, dilation, before, after;
} rill_window_axis;

/**
 * A convolution or a pooling takes `values` of [images, channels, inputs...] to a result of
 * [images, outputs, windows...]. A transposed convolution goes the other way, and adds each value
 * times each weight to the position that its tap reads. Images of fewer than three axes have
 * leading ones of size 1. The operands have the kernel's dtype, and any strides.
 */
typedef struct rill_windows {
    rill_window_axis axes[3];
    int64_t groups;            /**< 0 in a pooling */
    uint64_t excludes_padding; /**< from an average */
    /** The result is stored as [images, windows..., outputs]; see rill_device_info. */
    uint64_t channels_last;
    int64_t images, channels, outputs;
    rill_operand values;
    rill_operand weights; /**< [outputs, channels / groups, taps...]; none in a pooling */
    rill_operand bias;    /**< for each channel of the result; one in buffer 0 is none */
} rill_windows;

/**
 * Result i is the filter's value at position (i * step + offset) / divisor of the input, where the
 * filter is `stretch` times its usual width. Its weights are scaled so that their sum is 1.
 */
typedef struct rill_resize_axis {
    int64_t input, output;
    double step, offset, divisor, stretch;
} rill_resize_axis;

/** Takes `values` of [images, channels, inputs...] to a result of [images, channels, outputs...].
 */
typedef struct rill_resizing {
    rill_resize_axis axes[3];
    rill_filter filter;
    rill_rounding rounding;
    double cubic;              /**< the coefficient, which is never 0 */
    uint64_t excludes_outside; /**< unless the filter covers none of the input; or edges repeat */
    int64_t images, channels;
    rill_operand values;
} rill_resizing;

/** A copy of one of a kernel's constant buffers, in the backend's own layout; see prepare(). */
typedef struct rill_packing {
    size_t source; /**< which buffer */
    size_t bytes;  /**< of the copy */
    /** All else that the copy depends on, such as an offset, sizes and strides, in the backend's
     * own terms. Kernels on one device that give the same source and layout share one copy. */
    int64_t layout[12];
} rill_packing;

/**
 * The factors of an integer product or convolution, where `a` is the values and `b` the weights.
 * Each is int8, uint8, int4 or uint4, and has its zero point taken from it. Padding adds nothing.
 * The sums are int32, and wrap.
 */
typedef struct rill_integer_factors {
    rill_dtype a_dtype, b_dtype;
    /**
     * Each has its factor's dtype; one in buffer 0 is 0. In a product, their strides are for the
     * batch, and then for the rows of `a` or the columns of `b`. In a convolution, `a_zero` is one
     * element, and `b_zero` has one stride, for the outputs.
     */
    rill_operand a_zero, b_zero;
} rill_integer_factors;

/** rill_block_matmul() of `values`, which are [m, k] and have the kernel's dtype. It stores [m, n].
 * The operands have any strides. */
typedef struct rill_block_product {
    int64_t m, n, k;
    int64_t bits, block; /**< in a weight, and weights in a block */
    rill_operand values;
    rill_operand packed;      /**< uint8 [n, blocks, bytes] */
    rill_operand scales;      /**< [n, blocks] */
    rill_operand zero_points; /**< floats [n, blocks], or uint8 [n, bytes] */
    rill_dtype scale_dtype;
    rill_dtype zero_dtype; /**< 0 if there are none, and each is 2^(bits - 1) */
} rill_block_product;

/** Each has the meaning and the results of the op of its name, for a lower triangle. */
typedef enum rill_routine {
    RILL_ROUTINE_CHOLESKY = 0,
    RILL_ROUTINE_SOLVE = 1,
    RILL_ROUTINE_SOLVE_TRIANGULAR = 2,
    RILL_ROUTINE_DET = 3,
    RILL_ROUTINE_SLOGDET = 4,
    RILL_ROUTINE_QR = 5,
    RILL_ROUTINE_EIGH = 6,
    RILL_ROUTINE_EIG = 7,
    RILL_ROUTINE_SVD = 8
} rill_routine;

/** Which vectors a QR, an eigenproblem or an SVD gives. Those that it does not are no results. */
typedef enum rill_vectors {
    RILL_NO_VECTORS = 0,
    RILL_REDUCED_VECTORS = 1, /**< min(m, n) of them */
    RILL_ALL_VECTORS = 2
} rill_vectors;

/** A routine for each matrix of a stack. A fault in one must fail the kernel, and name its index.
 * A QR or an SVD may have a `b` too, which is only checked to be finite. */
typedef struct rill_matrices {
    rill_routine routine;
    rill_vectors vectors;
    rill_dtype dtype; /**< of the operands: a real or complex dtype of float32 or float64 */
    size_t rank;      /**< of the stack; it may be 0 */
    const int64_t *dims;
    int64_t m, n, columns; /**< `a` is [m, n], and a solver's `b` [m, columns]. Each fits an int. */
    rill_operand a, b;     /**< their strides are for the stack, the rows and the columns */
} rill_matrices;

typedef struct rill_kernel {
    const char *name;
    rill_kernel_kind kind;
    rill_dtype dtype; /**< of the result, before `after` */
    const rill_map *before;
    const rill_map *after; /**< NULL: the result is stored as it is */
    int64_t outer, extent, inner;
    double epsilon;
    const rill_product *product;
    const rill_indexing *indexing;
    /** For RILL_KERNEL_PLACE, one RILL_OP_INDEX step, with as many elements as `before`. */
    const rill_map *target;
    const rill_attending *attention;
    /**
     * For a map, or a product with an `after` map: buffers[0] is also a later buffer, from which
     * that map loads each element just where it stores one. Only a device that `works_in_place` is
     * given such a kernel.
     */
    bool in_place;
    const rill_windows *windows;
    const rill_resizing *resizing;
    /** The buffer that has the copy that prepare() asked for; 0 if there is none. */
    size_t packed;
    const rill_integer_factors *integers;
    const rill_block_product *blocks;
    /** A convolution may use a method such as Winograd's, whose error is only small beside the
     * largest of the values nearby. */
    bool may_transform;
    /**
     * If it is not 0, the weights of a float32 product or convolution are one matrix of this dtype,
     * whose rows are [taps..., channels] in the second case. Whatever their strides say, they are
     * stored as [columns / panel, rows, panel]. A product's may be float16. See rill_device_info.
     */
    rill_dtype panels;
    /** Only the built-in backend is given one: the kernel whose result is the values of `windows`,
     * and is in no buffer. Its own buffers start at this index among those of this kernel. */
    const struct rill_kernel *source;
    size_t source_buffers;
    /** Only the built-in backend is given one: RILL_KERNEL_ARGMAX or RILL_KERNEL_ARGMIN, for a
     * product that stores just that int64 for each row of its `after` map. */
    rill_kernel_kind search;
    rill_dtype factor_dtypes[2]; /**< each is float32, float16 or bfloat16 */
    /** Only the built-in backend is given one: `packed` has a replica for each NUMA domain, this
     * many bytes apart. If the backend asked for no copy, those are of the `panels`. */
    size_t replicas_apart;
    const rill_matrices *matrices;
} rill_kernel;

/** One of the user's own tasks. */
typedef struct rill_device_task {
    const char *name;
    const rill_task_variant *variant;
    size_t n_buffers;
    void *arg;
    size_t arg_size;
} rill_device_task;

/** A box in a buffer that is a row-major array of bytes. */
typedef struct rill_box_place {
    size_t shape[3];  /**< of the array */
    size_t origin[3]; /**< of the box */
} rill_box_place;

typedef struct rill_box_copy {
    size_t sizes[3]; /**< none is 0 */
    rill_box_place to, from;
} rill_box_copy;

/* ---- What Rill offers a backend. ---- */

/** Something that took time, on the clock of rill_host.now(). */
typedef struct rill_span {
    const char *queue;    /**< the device's track to draw it on; NULL: the calling thread's */
    const char *category; /**< "op", "task", "copy" or "compile" */
    const char *name;
    int64_t start, end;
    size_t bytes;  /**< copied, or 0 */
    uint64_t task; /**< from traced_task(); 0: the one that is being served now */
} rill_span;

typedef rill_status rill_part_fn(size_t index, void *context);

typedef struct rill_tile_range {
    size_t first, count;
} rill_tile_range;

/** A part of a kernel, with the tiles that it uses. The backend numbers those as it likes. */
typedef struct rill_tile_task {
    const char *name;
    int32_t priority; /**< as in a rill_task */
    rill_tile_range reads[2], writes;
} rill_tile_task;

#define RILL_CHECK_TICKETS 64

typedef struct rill_host {
    size_t size;
    rill_status (*fail)(rill_status status, const char *format, ...) RILL_PRINTF(2, 3);
    /** Run parts 0 to count - 1 on the workers, in the default floating-point mode, and wait. */
    rill_status (*split)(rill_device *device, size_t count, rill_part_fn *part, void *context);
    /**
     * A scratch buffer in the device's memory, from its pool. Hand it back before run() ends. To
     * make room, this may call the backend's finish(), download() and release().
     */
    rill_status (*borrow)(rill_device *device, size_t bytes, void **buffer);
    void (*give_back)(rill_device *device, void *buffer, size_t bytes);
    int64_t (*now)(void); /**< nanoseconds */
    void (*trace)(rill_device *device, const rill_span *span);
    /**
     * For a kernel that may find a fault, such as a bad index, only once it runs. In run(), before
     * anything is queued, take a ticket below RILL_CHECK_TICKETS; this may call finish(). In the
     * next finish(), give fail_check() each ticket that found one, with the status from fail().
     * Rill then fails whatever was computed from that kernel's result.
     */
    unsigned (*defer_check)(rill_device *device);
    void (*fail_check)(rill_device *device, unsigned ticket, rill_status status);
    /** In run() or run_task(): the number for its span; 0 if nothing is being recorded. */
    uint64_t (*traced_task)(rill_device *device);
    /**
     * For a backend's cache: replace a file whole or not at all. It keeps its permissions, and a
     * new one is the user's alone.
     */
    rill_status (*store)(const char *path, const void *bytes, size_t size);
    /** The bytes of a worker's data cache at a level from 1; 0 if that is not known. */
    size_t (*cache_bytes)(rill_device *device, unsigned level);
    /** The calling worker's NUMA domain, counted from 0 among those that have workers. */
    size_t (*domain)(rill_device *device);
    /** As split(), but the results are those of running the parts in turn: each is a task that
     * waits for the earlier ones that write its tiles, or read those that it writes. */
    rill_status (*run_tiles)(rill_device *device, size_t n_tiles, const rill_tile_task tasks[],
                             size_t count, rill_part_fn *part, void *context);
} rill_host;

/* ---- What a backend offers Rill. ---- */

typedef struct rill_device_info {
    char description[512];
    size_t memory;         /**< bytes that Rill may use; 0: as many as allocate() gives */
    size_t largest_buffer; /**< 0: there is no other limit */
    bool shares_memory;    /**< share() and map() are worth trying */
    /** See rill_kernel. A bool would lie in the padding of 1.0, which a plugin may have filled. */
    uint64_t works_in_place;
    uint64_t sure_kinds; /**< a bit for each kind that accepts() need not be asked about */
    /** A bit for each kind after RILL_KERNEL_MATMUL that it takes with an `after` map too. */
    uint64_t after_kinds;
    /** A bit for each kind of rill_windows whose results it stores with their channels last. */
    uint64_t channels_last_kinds;
    /** The columns in a panel of weights, if it takes those; see rill_kernel. Such a kernel cannot
     * fall back to the CPU. */
    uint64_t panel;
    uint64_t takes_values; /**< run_task() knows of a variant's `values` */
} rill_device_info;

typedef struct rill_backend {
    size_t size;
    /** Count the devices. With none, fail and say what to install. */
    rill_status (*count)(size_t *count);
    bool (*is_gpu)(size_t index);
    /** `options` have the environment applied. */
    rill_status (*open)(rill_device *device, size_t index, const rill_options *options,
                        rill_device_info *info, void **state);
    void (*close)(void *state);

    /* Memory. Nothing is empty. A buffer may be released or reused while work on it is queued.
     * A copy follows the queued work on its buffer, and is done with `host` on return. After
     * RILL_ERR_MEMORY from allocate() or from queueing work, Rill makes room and tries again. Any
     * failure of finish() or of a download means that the device is lost. */
    rill_status (*allocate)(void *state, size_t bytes, void **buffer);
    void (*release)(void *state, void *buffer);
    rill_status (*upload)(void *state, void *buffer, const void *host, size_t bytes);
    rill_status (*download)(void *state, void *buffer, void *host, size_t bytes);

    /** Wait for all queued work, and report its spans. */
    rill_status (*finish)(void *state);

    /* Optional. A kernel that accepts() declines runs on the CPU; decline any kind, opcode or dtype
     * that you do not know. run() may return once the work is queued, if it runs in order. */
    bool (*accepts)(void *state, const rill_kernel *kernel);
    rill_status (*run)(void *state, const rill_kernel *kernel, void *const buffers[]);

    /** Optional. Without it, Rill calls the variant's function with `state` as its queue. */
    rill_status (*run_task)(void *state, const rill_device_task *task, void *const buffers[]);

    /* Optional, for a device that shares the host's memory. Each may decline, by giving NULL. */
    /** A buffer that is `host` itself. It is never uploaded, and a download only waits for it. */
    void *(*share)(void *state, void *host, size_t bytes);
    /** The buffer's own bytes once they are written, to be read until unmap(). */
    void *(*map)(void *state, void *buffer, size_t bytes);
    void (*unmap)(void *state, void *buffer, void *mapped);

    /** Optional. See rill_device_tune(). */
    rill_status (*tune)(void *state, double seconds, char *report, size_t size);

    /* Optional, and only together. When a program is planned, prepare() sees each kernel that has
     * constants: bit i of `constants` is set if buffers[i] is the same in every run. To have one
     * packed, it fills in the zeroed `packing` and returns true. pack() then makes that copy once,
     * and may return as run() does. Rill may do without the copy, as when memory is short, so the
     * kernel keeps its source too, and must give the same bits either way. */
    bool (*prepare)(void *state, const rill_kernel *kernel, uint64_t constants,
                    rill_packing *packing);
    rill_status (*pack)(void *state, const rill_packing *packing, void *copy, void *source);

    /** Optional. Rill has no more work for now, so start all that is queued. A backend that has
     * this bounds its own queue, and Rill then seldom calls finish() just to do that. */
    void (*flush)(void *state);

    /** Optional. As share(), for bytes that are only read, and that may not be writable. */
    void *(*share_constant)(void *state, const void *host, size_t bytes);

    /** Optional; halos need it. Copy between two different buffers. It may return as run() does. */
    rill_status (*copy_box)(void *state, const rill_box_copy *copy, void *to, void *from);
} rill_backend;

/** A plugin's entry point. `version` is the host's; return NULL to refuse it. `host` lasts. */
typedef const rill_backend *rill_backend_entry_fn(uint32_t version, const rill_host *host);
RILL_API rill_backend_entry_fn rill_backend_entry;

RILL_END_DECLS
#endif
