/* Threefry-2x32 with 20 rounds. */
#define MIX(turn) x += y, y = rotate(y, (uint)turn) ^ x
#define FOUR_ROUNDS(a, b, c, d, first_key, second_key) \
    MIX(a), MIX(b), MIX(c), MIX(d), x += first_key, y += second_key

INLINE ulong threefry(ulong counter, ulong key)
{
    uint k0 = (uint)key, k1 = (uint)(key >> 32), k2 = k0 ^ k1 ^ 0x1bd11bda;
    uint x = (uint)counter + k0, y = (uint)(counter >> 32) + k1;
    FOUR_ROUNDS(13, 15, 26, 6, k1, k2 + 1);
    FOUR_ROUNDS(17, 29, 16, 24, k2, k0 + 2);
    FOUR_ROUNDS(13, 15, 26, 6, k0, k1 + 3);
    FOUR_ROUNDS(17, 29, 16, 24, k1, k2 + 4);
    FOUR_ROUNDS(13, 15, 26, 6, k2, k0 + 5);
    return (ulong)y << 32 | x;
}
