/* A value and its place as an Entry of two unsigned Keys, in one total order. No float is compared,
 * so flushing denormals changes nothing. */
#define Entry PASTE(Key, 2)
#define LAST_KEY (~(Key)0)
#define LAST_ENTRY ((Entry)(LAST_KEY, LAST_KEY))

/* Both zeros get one key, and every NaN the last. */
INLINE Key key_of(Value value)
{
#if defined(FLOATING)
    Bits bits = PASTE(as_, Bits)(value), sign = (Bits)1 << (8 * sizeof(Bits) - 1);
    Bits rest = bits & ~sign;
    return value != value ? LAST_KEY : bits & sign ? sign - rest : sign + rest;
#elif defined(SIGNED)
    return (Key)(Bits)value ^ (Key)1 << (8 * sizeof(Bits) - 1);
#else
    return value;
#endif
}

INLINE bool precedes(Entry a, Entry b)
{
    return (a.x < b.x) | ((a.x == b.x) & (a.y < b.y));
}
