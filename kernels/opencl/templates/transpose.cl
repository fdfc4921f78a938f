/* A map of [outer, height, middle, width] whose operands lie along the height. A group reads a
 * tile down its columns, and writes it along its rows. */
#define SIDE 32
#define ABREAST (GROUP < SIDE ? GROUP : SIDE)

KERNEL first(global Stored *restrict out, Index height, Index middle, Index width PARAMETERS)
{
    local Value tile[SIDE][SIDE + 1]; /* so that a column spans the memory's banks */
    Index across = (width + SIDE - 1) / SIDE, down = (height + SIDE - 1) / SIDE;
    Index left = GROUP_ID % across * SIDE, top = GROUP_ID / across % down * SIDE;
    Index plane = GROUP_ID / across / down;
    Index corner = (plane / middle * height + top) * middle + plane % middle;
    int rows = min(height - top, (Index)SIDE), columns = min(width - left, (Index)SIDE);
    for (int x = ITEM / ABREAST; x < columns; x += GROUP / ABREAST)
        for (int y = ITEM % ABREAST; y < rows; y += ABREAST)
            tile[y][x] = BEFORE(corner + y * middle, left + x, width);
#if defined(IN_PLACE) && GROUP > 1
    /* One work-item stores what another read. */
    barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
#else
    SYNC();
#endif
    for (int y = ITEM / ABREAST; y < rows; y += GROUP / ABREAST)
        for (int x = ITEM % ABREAST; x < columns; x += ABREAST)
            out[(corner + y * middle) * width + left + x] = tile[y][x];
}
