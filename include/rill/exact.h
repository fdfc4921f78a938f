/* How a call that takes a double is sent to its exact form when it is given a 64-bit integer. This
 * serves the other headers alone, and may change. */
#ifndef RILL_EXACT_H
#define RILL_EXACT_H

#include <rill/status.h>

/** \cond */
/* clang-format off */
#ifdef __cplusplus
#include <type_traits>

template <class T> using rill_if_wide =
    typename std::enable_if<std::is_integral<T>::value && sizeof(T) == 8, int>::type;

template <class Signature> struct rill_forms;
template <class R, class... A> struct rill_forms<R(A...)> {
    R (*of_double)(A..., double), (*of_int64)(A..., int64_t), (*of_uint64)(A..., uint64_t);
    rill_forms(R (*d)(A..., double), R (*i)(A..., int64_t), R (*u)(A..., uint64_t))
        : of_double(d), of_int64(i), of_uint64(u) {}
    R operator()(A... a, double value) const { return of_double(a..., value); }
    template <class T, rill_if_wide<T> = 0> R operator()(A... a, T value) const
    {
        return std::is_signed<T>::value ? of_int64(a..., static_cast<int64_t>(value))
                                        : of_uint64(a..., static_cast<uint64_t>(value));
    }
};

/* `leading` has the types of the parameters before the number, which is the last. */
#define RILL_EXACT(name, leading, ...) \
    rill_forms<rill_tensor *leading>(name, name##_int64, name##_uint64)(__VA_ARGS__)
#else
/* The last of up to 32 arguments; each comma in a compound literal makes one more. They are counted
 * to choose the padding that moves the last to the 33rd place. */
#define RILL_33RD(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, \
                  A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, it, ...) it
#define RILL_33RD_OF(...) RILL_33RD(__VA_ARGS__)
#define RILL_SPREAD(...) __VA_ARGS__
#define RILL_PADDED(padding, ...) RILL_33RD_OF(RILL_SPREAD padding __VA_ARGS__, )
#define RILL_LAST(...) RILL_PADDED(RILL_33RD(__VA_ARGS__, \
    (,), (,,), (,,,), (,,,,), (,,,,,), (,,,,,,), (,,,,,,,), (,,,,,,,,), (,,,,,,,,,), (,,,,,,,,,,), \
    (,,,,,,,,,,,), (,,,,,,,,,,,,), (,,,,,,,,,,,,,), (,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,), \
    (,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,), (,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,,), ), __VA_ARGS__)

/* The typeof keeps compilers from warning that a side effect in `number` is not evaluated here. */
#define RILL_FORM(number, of_double, of_int64, of_uint64) \
    _Generic((__typeof__((number) + 0))0, long: of_int64, long long: of_int64, \
             unsigned long: of_uint64, unsigned long long: of_uint64, default: of_double)
#define RILL_EXACT(name, leading, ...) \
    RILL_FORM(RILL_LAST(__VA_ARGS__), name, name##_int64, name##_uint64)(__VA_ARGS__)
#endif
/* clang-format on */
/** \endcond */

#endif
