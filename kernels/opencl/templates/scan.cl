/* One pass of a scan. A long extent takes three steps: each chunk's total goes `above`; those are
 * scanned `again`, in place; and each chunk is scanned from the total of those before it. */
#define RUN 8 /* consecutive rows that a work-item scans by itself */

KERNEL first(global Stored *out, global Tally *level, global Tally *above, Index again,
             Index totals_only, DIVISION PARAMETERS)
{
#if GROUP > 1
    local Tally shared[GROUP];
#endif
    FIND_UNIT(1);
    Tally base = NOTHING, carry = NOTHING; /* apart, so that small values are not drowned */
    if (chunk > 0 && !totals_only && unit < units)
        base = above[chunk_at - inner];
    for (Index done = 0; done < chunk_rows; done += lanes * RUN) {
        Index row = begin + done + lane * RUN;
        Tally running[RUN], total = NOTHING, earlier = carry;
        for (int r = 0; r < RUN; r++) {
            if (row + r < end)
                total = merge(total, again ? level[POSITION(row + r, column)]
                                           : tally_of(total_of(VALUE(row + r, column), row + r)));
            running[r] = total;
        }
#if GROUP > 1
        shared[ITEM] = total;
        SYNC();
        for (int step = 1; step < lanes; step *= 2) {
            if (lane >= step)
                total = merge(shared[ITEM - step * apart], total);
            SYNC();
            shared[ITEM] = total;
            SYNC();
        }
        if (lane > 0)
            earlier = merge(carry, shared[ITEM - apart]);
        total = shared[ITEM + (lanes - 1 - lane) * apart];
        SYNC();
#endif
        carry = merge(carry, total);
        earlier = merge(base, earlier);
        for (int r = 0; r < RUN; r++) {
            if (totals_only || row + r >= end)
                break;
            if (again)
                level[POSITION(row + r, column)] = merge(earlier, running[r]);
            else
                out[POSITION(row + r, column)] = RESULT(merge(earlier, running[r]));
        }
    }
    if (totals_only && lane == 0 && unit < units)
        above[chunk_at] = carry;
}
