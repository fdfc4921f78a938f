/* What reductions and scans share: how values combine, and how the work is divided. */
#if defined(VARIANCE) || defined(DEVIATION)
#define SQUARES
#endif
#if defined(DOT) || defined(MEAN) || defined(OFFSETS) || defined(SQUARES)
#define SUM
#endif

#if defined(ARGMAX) || defined(ARGMIN)

/* The first NaN is the best, and then the first extreme. */
INLINE Total total_of(Value value, Index place)
{
#ifdef ARGMAX
    return (Entry)(~key_of(value), (Key)place);
#else
    return (Entry)(value != value ? 0 : key_of(value), (Key)place);
#endif
}
#define IDENTITY LAST_ENTRY
#define COMBINE(a, b) (precedes(b, a) ? (b) : (a))
#define OUTCOME(total) (total).y

#else

#ifdef COMPLEX
#define total_of(value, place) PASTE(convert_, Total)(value)
#define OUTCOME(total) PASTE(convert_, Stored)(total)
#else
#define total_of(value, place) ((Total)(value))
#define OUTCOME(total) ((Stored)(total))
#endif

#if defined(SUM)
#define IDENTITY (-(Total)(0)) /* adding it leaves either zero as it is */
#define COMBINE(a, b) ((a) + (b))
#elif defined(PROD) && defined(COMPLEX)
/* Multiplying an infinity by 1 + 0i would make a NaN. */
#define IDENTITY ((Total)(1, 0))
#define IS_ONE(z) ((z).x == 1 && (z).y == 0)
#define COMBINE(a, b) (IS_ONE(a) ? (b) : IS_ONE(b) ? (a) : PASTE(multiply_, Total)(a, b))
#elif defined(PROD)
#define IDENTITY ((Total)1)
#define COMBINE(a, b) ((a) * (b))
#elif defined(MAXIMUM)
#define IDENTITY ((Total)LOWEST)
#define COMBINE LARGER
#else
#define IDENTITY ((Total)HIGHEST)
#define COMBINE SMALLER
#endif

#endif

INLINE Total combine(Total a, Total b)
{
    return COMBINE(a, b);
}

/* An element of [outer, extent, inner]. */
#ifdef ACROSS
#define POSITION(row, column) ((outer * extent + (row)) * inner + (column))
#define VALUE(row, column) BEFORE(outer * extent + (row), column, inner)
#else
#define POSITION(row, column) (outer * extent + (row))
#define VALUE(row, column) BEFORE(outer, row, extent)
#endif

/* A unit is one `outer` index, a chunk of the extent and a band of `span` columns. `lanes`
 * work-items, `apart` in the group, share it. Neighbouring items read neighbouring elements: along
 * the extent, or ACROSS it. The items past the last unit get no rows. */
#define DIVISION \
    Index units, Index extent, Index inner, Index lanes_asked, Index chunk_rows, Index chunks
#ifdef ACROSS
#define FIND_LANE \
    int apart = GROUP / lanes, lane = ITEM / apart, slot = ITEM % apart
#else
#define FIND_LANE \
    int apart = 1, lane = ITEM % lanes, slot = ITEM / lanes; \
    inner = 1
#endif
#define FIND_UNIT(span) \
    int lanes = LANES(lanes_asked); \
    FIND_LANE; \
    Index unit = GROUP_ID * (GROUP / lanes) + slot, bands = (inner + (span) - 1) / (span); \
    Index column = unit % bands * (span), chunk = unit / bands % chunks; \
    Index outer = unit / bands / chunks, begin = chunk * chunk_rows; \
    Index end = unit < units ? min(begin + chunk_rows, extent) : 0; \
    Index chunk_at = (outer * chunks + chunk) * inner + column
