/* A number as the caller gave it: a double, or a 64-bit integer that a double might not hold. */
#ifndef BASE_NUMBER_H
#define BASE_NUMBER_H

#include "base/dtype.h"

#include <math.h>

struct number {
    double value;  /* the nearest */
    uint64_t bits; /* of an integer, whose sign is that of `value` */
    bool is_whole; /* it was given as an integer */
};

/* Holds any int64, any uint64, and their differences. */
__extension__ typedef __int128 wide_int;

/* The forms of a call that takes a number: the end of its name, its type, and its conversion. */
#define NUMBER_FORMS(X)                 \
    X(, double, number_of_double)       \
    X(_int64, int64_t, number_of_int64) \
    X(_uint64, uint64_t, number_of_uint64)

static inline struct number number_of_double(double value)
{
    return (struct number){value};
}

struct number number_of_int64(int64_t value);
struct number number_of_uint64(uint64_t value);
struct number number_of_whole(wide_int value); /* which one of those two holds */

/* From 2^53 on, a double stands for several integers. */
static inline bool number_is_large(struct number number)
{
    return fabs(number.value) >= 0x1p53;
}

static inline bool number_may_be_rounded(struct number number)
{
    return !number.is_whole && number_is_large(number);
}

/* Whether it is one integer beyond doubt, and if so which. */
static inline bool number_is_integer(struct number number)
{
    return number.is_whole || (number.value == trunc(number.value) && !number_is_large(number));
}
wide_int number_whole(struct number number);

/* Whether `value` is all of it. */
bool number_is_double(struct number number);

/* dtype_holds(), but an integer dtype takes no double that may have been rounded. */
bool number_fits(rill_dtype dtype, struct number number);

/* What a cast from a float gives in a bool or integer dtype. For any other, the number itself. */
struct number number_cast(rill_dtype dtype, struct number number);

/* Round `value`, which `dtype` holds, to it, and store that as one dtype_computed() element. An
 * object is always the empty one. */
void dtype_encode(rill_dtype dtype, double value, unsigned char element[LARGEST_ELEMENT]);

/* dtype_encode() of that. */
void number_encode(rill_dtype dtype, struct number number, unsigned char element[LARGEST_ELEMENT]);

/* For a message. Lasts as long as the enclosing block. */
enum { NUMBER_TEXT_SIZE = 32 };
const char *number_format(char text[NUMBER_TEXT_SIZE], struct number number);
#define NUMBER_TEXT(number) number_format((char[NUMBER_TEXT_SIZE]){0}, number)

#endif
