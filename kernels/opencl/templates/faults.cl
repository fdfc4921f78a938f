/* A kernel notes an index or a length that is out of range in the four words of its ticket: the
 * least position of one, and then that value. See faults.c. */

/* True for the one work-item that is the first to find a fault. */
INLINE bool claim_fault(global uint *faults, Index ticket, uint position)
{
    return atomic_min(faults + 4 * ticket, position) == UINT_MAX;
}

INLINE void name_fault(global uint *faults, Index ticket, long value)
{
    faults[4 * ticket + 1] = (uint)value;
    faults[4 * ticket + 2] = (uint)((ulong)value >> 32);
}
