/* Run in the default floating-point mode (round to nearest, denormals kept, no traps), whatever
 * the caller's. Reading the register directly costs a few cycles; <fenv.h> costs a hundred.
 *
 * fpmode_take_overflow() tells whether finite operands have given this thread an infinity since it
 * was last called. So a kernel finds that out at no cost for each element. */
#ifndef BASE_FPMODE_H
#define BASE_FPMODE_H

#include <stdbool.h>
#include <stdint.h>

#if defined(__x86_64__)
typedef uint32_t fpmode;

enum {
    FPMODE_DEFAULT = 0x1f80,
    FPMODE_FLAGS = 0x3f,
    FPMODE_OVERFLOW = 0x08,
    FPMODE_UNDERFLOW = 0x10
};

static inline void fpmode_load_unless(fpmode mode, fpmode present)
{
    if ((present ^ mode) & ~(fpmode)FPMODE_FLAGS)
        __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline void fpmode_restore(fpmode callers)
{
    fpmode_load_unless(callers, FPMODE_DEFAULT);
}

static inline fpmode fpmode_default(void)
{
    fpmode callers = __builtin_ia32_stmxcsr();
    fpmode_load_unless(FPMODE_DEFAULT, callers);
    return callers;
}

static inline bool fpmode_take(fpmode flag)
{
    fpmode present;
    __asm__ volatile("stmxcsr %0" : "=m"(present) : : "memory");
    if (!(present & flag))
        return false;
    present &= ~flag;
    __asm__ volatile("ldmxcsr %0" : : "m"(present) : "memory");
    return true;
}
#else
#include <fenv.h>
typedef femode_t fpmode;

static inline void fpmode_restore(fpmode mode)
{
    fesetmode(&mode);
}

static inline fpmode fpmode_default(void)
{
    fpmode callers;
    fegetmode(&callers);
    fesetmode(FE_DFL_MODE);
    return callers;
}

enum { FPMODE_OVERFLOW = FE_OVERFLOW, FPMODE_UNDERFLOW = FE_UNDERFLOW };

static inline bool fpmode_take(int flag)
{
    return fetestexcept(flag) && !feclearexcept(flag);
}
#endif

static inline bool fpmode_take_overflow(void)
{
    return fpmode_take(FPMODE_OVERFLOW);
}

/* The same, for a result that was too small to keep all its digits. */
static inline bool fpmode_take_underflow(void)
{
    return fpmode_take(FPMODE_UNDERFLOW);
}

/* One operation in that mode, for a number that an op works out before any kernel runs. */
double fpmode_subtract(double a, double b);
double fpmode_divide(double a, double b);
double fpmode_sqrt(double a);

#endif
