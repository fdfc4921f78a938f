/* Element-wise kernels. A group takes `length` columns of `height` rows. */
KERNEL first(global Stored *restrict out, Index rows, Index width, Index height, Index length,
             Index pieces PARAMETERS)
{
    Index top = GROUP_ID / pieces * height, left = GROUP_ID % pieces * length;
    Index bottom = min(top + height, rows), right = min(left + length, width);
    for (Index row = top; row < bottom; row++) {
        for (Index column = left + ITEM; column < right; column += GROUP) {
            Index i = row * width + column;
#ifdef PLACE
            out[target(row, column, i ARGUMENTS)] = before(row, column, i ARGUMENTS);
#else
            out[i] = before(row, column, i ARGUMENTS);
#endif
        }
    }
}
