/* Floats of 16 and 8 bits and integers of 4, which are held as their bits. */

/* Rounding this again, to 16 bits or fewer, gives what rounding `x` once would. */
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

/* For the factors of a product. A GPU has an instruction for this. */
INLINE float widened_half(ushort bits)
{
    return GROUP > 1 ? vload_half(0, (const half *)&bits) : from_half(bits);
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

/* A float8 has `fraction` bits after its point, and `most` is the bits of its largest value. Only
 * e5m2 has infinities. The types whose `most` is 0x7f have NaN in place of -0. */
INLINE float from_float8(uchar bits, int fraction, int bias, uint most)
{
    uint rest = bits & 0x7f;
    uint size = rest >> fraction ? (rest << (23 - fraction)) + ((127 - bias) << 23)
                                 : as_uint(rest * as_float((128 - bias - fraction) << 23));
    size = rest > most ? (rest == 0x7c ? 0x7f800000 : 0x7fc00000) : size;
    return most == 0x7f && bits == 0x80 ? NAN : as_float(size | (uint)(bits & 0x80) << 24);
}

INLINE uchar to_float8(float value, int fraction, int bias, uint most)
{
    uint rest = as_uint(value) & 0x7fffffff, sign = as_uint(value) >> 24 & 0x80;
    uint dropped = 23 - fraction, rounded = rest + (1 << (dropped - 1)) - 1 + (rest >> dropped & 1);
    uint coarse = (151 - bias - fraction) << 23; /* its last place is the least denormal */
    uint size = rest < (uint)(128 - bias) << 23
                    ? as_uint(as_float(rest) + as_float(coarse)) - coarse
                    : (rounded >> dropped) - ((127 - bias) << fraction);
    if (most == 0x7f)
        return size > most ? 0x80 : size ? sign | size : 0;
    return sign | (size <= most ? size : most == 0x7b && value != value ? 0x7e : most + 1);
}

#define from_e5m2(a) from_float8(a, 2, 15, 0x7b)
#define from_e4m3fn(a) from_float8(a, 3, 7, 0x7e)
#define from_e4m3fnuz(a) from_float8(a, 3, 8, 0x7f)
#define from_e4m3b11fnuz(a) from_float8(a, 3, 11, 0x7f)
#define from_e5m2fnuz(a) from_float8(a, 2, 16, 0x7f)
#define to_e5m2(a) to_float8(a, 2, 15, 0x7b)
#define to_e4m3fn(a) to_float8(a, 3, 7, 0x7e)
#define to_e4m3fnuz(a) to_float8(a, 3, 8, 0x7f)
#define to_e4m3b11fnuz(a) to_float8(a, 3, 11, 0x7f)
#define to_e5m2fnuz(a) to_float8(a, 2, 16, 0x7f)

INLINE uchar to_nibble(float value, float least)
{
    return value != value ? 0 : (int)clamp(value, least, least + 15) & 15;
}

#define from_int4(a) (((a & 15) ^ 8) - 8)
#define from_uint4(a) (a & 15)
#define to_int4(a) to_nibble(a, -8)
#define to_uint4(a) to_nibble(a, 0)
