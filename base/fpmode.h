/* Run in the default floating-point mode (round to nearest, denormals kept, no traps), whatever
 * the caller's. Reading the register directly costs a few cycles; <fenv.h> costs a hundred. */
#ifndef BASE_FPMODE_H
#define BASE_FPMODE_H

#include <stdint.h>

#if defined(__x86_64__)
typedef uint32_t fpmode;

static inline void fpmode_restore(fpmode mode)
{
    if ((__builtin_ia32_stmxcsr() ^ mode) & ~0x3fU) /* the low bits are sticky flags */
        __asm__ volatile("ldmxcsr %0" : : "m"(mode) : "memory");
}

static inline fpmode fpmode_default(void)
{
    fpmode callers = __builtin_ia32_stmxcsr();
    fpmode_restore(0x1f80);
    return callers;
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
#endif

#endif
