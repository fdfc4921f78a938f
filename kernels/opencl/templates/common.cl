/* What every generated program starts with. source.c has defined:
 *   GROUP, the work-group size. With 1 the device is taken for a CPU, and a work-item gets a long
 *     contiguous run for the compiler to vectorise. Otherwise neighbouring items read neighbours;
 *   PARAMETERS and ARGUMENTS, the maps' operands, and WORD(n), their sizes, strides and constants;
 *   FIRST_GROUP, the number of groups that earlier launches have done;
 *   the types Index, Value (of `before`), Total (what Values combine in) and Stored (the output);
 *   Value's family, such as FLOATING, and its LOWEST and HIGHEST;
 *   DOUBLES, if a Total is made of those.
 * The maps follow, as the functions before(), target() and after(), and then the kernels. */
#pragma OPENCL FP_CONTRACT OFF

#define INLINE static inline __attribute__((always_inline))
/* A large group has short loops, whose arrays must stay in registers. A small one's are long. */
#if GROUP >= 32
#define UNROLL _Pragma("unroll")
#else
#define UNROLL
#endif
#define ROLLED _Pragma("unroll 1")
#define PASTE(a, b) PASTE_TOKENS(a, b)
#define PASTE_TOKENS(a, b) a##b

/* Knowing the size, the compiler keeps to the registers that such a group may have. */
#define KERNEL kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define GROUP_ID (FIRST_GROUP + (Index)get_group_id(0))
#if GROUP == 1
#define ITEM 0
#define LANES(asked) 1
#define SYNC()
#else
#define ITEM ((int)get_local_id(0))
#define LANES(asked) ((int)(asked))
#define SYNC() barrier(CLK_LOCAL_MEM_FENCE)
#endif

/* A kernel sees a map as rows of some width. If that is the map's last axis, a loop along a row
 * needs no division. A dot product's map also leaves the two `factors` of its value. */
#ifdef DOT
#define BEFORE(row, column, width) \
    before(row, column, (row) * (width) + (column), factors ARGUMENTS)
#else
#define BEFORE(row, column, width) before(row, column, (row) * (width) + (column) ARGUMENTS)
#endif

/* For bringing totals back into range. A sum of squares below LEAST may have lost terms that
 * underflowed. PARAMETER is the recipe's own number. */
#ifdef DOUBLES
#define SMALL 0x1p-300
#define LARGE 0x1p300
#define LEAST 0x1p-800
#define PARAMETER as_double(WORD(0))
#else
#define SMALL 0x1p-45f
#define LARGE 0x1p45f
#define LEAST 0x1p-64f
#define PARAMETER as_float((uint)WORD(0))
#endif

#define LARGER(a, b) ((b) > (a) || (b) != (b) ? (b) : (a))
#define SMALLER(a, b) ((b) < (a) || (b) != (b) ? (b) : (a))
