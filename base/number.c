#include "base/number.h"

#include "base/float8.h"
#include "base/fpmode.h"
#include "base/half.h"
#include "base/util.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

struct number number_of_uint64(uint64_t value)
{
    fpmode callers = fpmode_default();
    volatile uint64_t in = value; /* volatile keeps the rounding between the mode changes */
    volatile double nearest = (double)in;
    fpmode_restore(callers);
    return (struct number){nearest, value, true};
}

struct number number_of_int64(int64_t value)
{
    uint64_t bits = (uint64_t)value;
    return value < 0 ? (struct number){-number_of_uint64(0 - bits).value, bits, true}
                     : number_of_uint64(bits);
}

wide_int number_whole(struct number number)
{
    if (!number.is_whole)
        return (int64_t)number.value;
    return number.value < 0 ? (wide_int)(int64_t)number.bits : (wide_int)number.bits;
}

bool number_is_double(struct number number)
{
    return !number.is_whole || (wide_int)number.value == number_whole(number);
}

static bool holds_integers(rill_dtype dtype)
{
    return dtype_is(dtype, KIND_INTEGER | RILL_KIND_QUANTIZED);
}

bool number_fits(rill_dtype dtype, struct number number)
{
    if (!number_is_large(number) || !holds_integers(dtype))
        return dtype_holds(dtype, number.value);
    rill_integer_info info;
    rill_iinfo(dtype, &info);
    return number.is_whole && number_whole(number) >= info.min && number_whole(number) <= info.max;
}

/* Cut short, with a last bit that says whether anything was cut, so that rounding this to a
 * narrower float is the same as rounding the integer. */
static double rounded_to_odd(struct number number)
{
    enum { CUT = 64 - 53 };
    uint64_t size = number.value < 0 ? 0 - number.bits : number.bits;
    return copysign(ldexp((double)(size >> CUT | (size % (1 << CUT) != 0)), CUT), number.value);
}

struct number number_of_whole(wide_int value)
{
    return value < 0 ? number_of_int64((int64_t)value) : number_of_uint64((uint64_t)value);
}

struct number number_cast(rill_dtype dtype, struct number number)
{
    if (!holds_integers(dtype))
        return dtype == RILL_BOOL ? number_of_uint64(number.value != 0) : number;
    rill_integer_info info;
    rill_iinfo(dtype, &info);
    wide_int whole = number.is_whole       ? number_whole(number)
                     : isnan(number.value) ? 0
                                           : (wide_int)fmax(fmin(number.value, 0x1p64), -0x1p64);
    return number_of_whole(MAX(MIN(whole, (wide_int)info.max), (wide_int)info.min));
}

static float rounded(rill_dtype dtype, double value)
{
    fpmode callers = fpmode_default();
    volatile double in = value; /* volatile keeps the rounding between the mode changes */
    volatile float out = dtype == RILL_FLOAT16    ? half_to_float(half_from_double(in))
                         : dtype == RILL_BFLOAT16 ? bfloat_to_float(bfloat_from_double(in))
                         : dtype_is(dtype, RILL_KIND_FLOAT8)
                             ? float8_to_float(dtype, float8_from_double(dtype, in))
                             : (float)in;
    fpmode_restore(callers);
    return out;
}

void dtype_encode(rill_dtype dtype, double value, unsigned char element[LARGEST_ELEMENT])
{
    _Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the low bytes come first");
    memset(element, 0, LARGEST_ELEMENT);
    if (dtype_real(dtype) == RILL_FLOAT64) {
        memcpy(element, &value, sizeof value);
    } else if (dtype_is(dtype, KIND_BITS | RILL_KIND_QUANTIZED)) {
        uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
        memcpy(element, &bits, dtypes[dtype].size);
    } else if (!dtype_is(dtype, KIND_OBJECT)) {
        float single = rounded(dtype, value);
        memcpy(element, &single, sizeof single);
    }
}

void number_encode(rill_dtype dtype, struct number number, unsigned char element[LARGEST_ELEMENT])
{
    if (dtype_is(dtype, KIND_BITS | RILL_KIND_QUANTIZED)) {
        uint64_t bits = number_cast(dtype, number).bits;
        memset(element, 0, LARGEST_ELEMENT);
        memcpy(element, &bits, dtypes[dtype].size);
        return;
    }
    bool rounds_twice =
        number.is_whole && number_is_large(number) && dtype_real(dtype) != RILL_FLOAT64;
    dtype_encode(dtype, rounds_twice ? rounded_to_odd(number) : number.value, element);
}

const char *number_format(char text[NUMBER_TEXT_SIZE], struct number number)
{
    if (!number.is_whole)
        snprintf(text, NUMBER_TEXT_SIZE, "%.17g", number.value);
    else if (number.value < 0)
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRId64, (int64_t)number.bits);
    else
        snprintf(text, NUMBER_TEXT_SIZE, "%" PRIu64, number.bits);
    return text;
}
