/* The infinities and NaNs that a mask lets through. A work-item has `height` rows and `length`
 * columns of the result, and usually finds nothing to add to them. */
KERNEL first(global Value *out, Index outers, Index rows, Index extent, Index inner, Index height,
             Index length PARAMETERS)
{
    Index item = GROUP_ID * GROUP + ITEM;
    Index across = (inner + length - 1) / length, down = (rows + height - 1) / height;
    Index outer = item / across / down, left = item % across * length;
    Index top = outer * rows + item / across % down * height;
    if (outer >= outers)
        return;
    Index right = min(left + length, inner), bottom = min(top + height, (outer + 1) * rows);
    for (Index row = top; row < bottom; row++)
        for (Index column = left; column < right; column++)
            out[row * inner + column] = 0;
    int found = 0;
    for (Index key = 0; key < extent; key++)
        for (Index column = left; column < right; column++)
            found |= !isfinite(BEFORE(outer * extent + key, column, inner));
    for (Index key = 0; found && key < extent; key++) {
        for (Index column = left; column < right; column++) {
            Value value = BEFORE(outer * extent + key, column, inner);
            for (Index row = top; !isfinite(value) && row < bottom; row++) {
                Index i = row * extent + key;
                if (target(i / inner, i % inner, i ARGUMENTS))
                    out[row * inner + column] += value;
            }
        }
    }
}
