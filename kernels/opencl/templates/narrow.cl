/* Floats of 16 bits, which are held as their bits. */

/* Rounding this again, to 16 bits, gives what rounding `x` once would. */
#define ROUNDED_TO_ODD(x) \
    as_float(as_uint(convert_float_rtz(x)) | (convert_float_rtp(x) != convert_float_rtn(x)))

/* In integers, so that they vectorise and need no denormal floats. */
INLINE float from_half(ushort bits)
{
    uint rest = bits & 0x7fff;
    uint size = rest < 0x400 ? as_uint(rest * 0x1p-24f)
                             : (rest << 13) + (rest < 0x7c00 ? 0x38000000 : 0x70000000);
    return as_float(size | (uint)(bits & 0x8000) << 16);
}

INLINE ushort to_half(float value)
{
    uint rest = as_uint(value) & 0x7fffffff;
    uint size = rest > 0x7f800000    ? 0x7e00
                : rest >= 0x47800000 ? 0x7c00
                : rest < 0x38800000  ? as_uint(as_float(rest) + 0.5f) - 0x3f000000
                                     : (rest - 0x38000000 + 0xfff + (rest >> 13 & 1)) >> 13;
    return size | (as_uint(value) >> 16 & 0x8000);
}

INLINE float from_bfloat(ushort bits)
{
    return as_float((uint)bits << 16);
}

INLINE ushort to_bfloat(float value)
{
    uint bits = as_uint(value);
    return (value != value ? bits | 0x400000 : bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
