/* Forward transforms within a tile of local memory, which holds [length, 2^shift] Terms and has
 * room for TILE. Each stage works in place, so it needs one barrier and holds nothing in registers
 * across it. Stages that decimate in frequency leave the terms in digit-reversed order. The same
 * stages in reverse decimate in time, and take the terms in that order. */
#ifdef DOUBLES
typedef double Part;
typedef double2 Term;
#define ROOT_OF_HALF M_SQRT1_2
#else
typedef float Part;
typedef float2 Term;
#define ROOT_OF_HALF M_SQRT1_2_F
#endif

/* Bits are exchanged so that any stride of a power of two spreads over the memory's banks. */
INLINE int slot_of(int place)
{
    return place ^ ((place >> 4 ^ place >> 8) & 15);
}

INLINE Term conjugate(Term z)
{
    return (Term)(z.x, -z.y);
}

INLINE Term times_minus_i(Term z)
{
    return (Term)(z.y, -z.x);
}

#pragma OPENCL FP_CONTRACT ON
INLINE Term times(Term a, Term b)
{
    Term crossed = (Term)(-a.y, a.x) * b.y;
    return a * b.x + crossed;
}

INLINE Term plus_multiple(Term sum, Term z, Part factor)
{
    return z * factor + sum;
}
#pragma OPENCL FP_CONTRACT OFF

/* ---- Butterflies in registers. The radix is a constant wherever these are used. ---- */

#define FOR_EACH_BELOW(q, first, end) \
    _Pragma("unroll") for (int q = first; q < LARGEST_UNROLLED; q++) if (q < (end))

INLINE void of_two(Term *a, Term *b)
{
    Term difference = *a - *b;
    *a += *b;
    *b = difference;
}

INLINE void of_four(Term *a, Term *b, Term *c, Term *d)
{
    Term even = *a + *c, odd = *b + *d, across = *a - *c, turned = times_minus_i(*b - *d);
    *a = even + odd;
    *b = across + turned;
    *c = even - odd;
    *d = across - turned;
}

INLINE void of_eight(Term *v)
{
    Term e0 = v[0], e1 = v[2], e2 = v[4], e3 = v[6], o0 = v[1], o1 = v[3], o2 = v[5], o3 = v[7];
    of_four(&e0, &e1, &e2, &e3);
    of_four(&o0, &o1, &o2, &o3);
    o1 = times_minus_i(o1) + o1;
    o2 = times_minus_i(o2);
    o3 = times_minus_i(o3) - o3;
    v[0] = e0 + o0;
    v[1] = plus_multiple(e1, o1, ROOT_OF_HALF);
    v[2] = e2 + o2;
    v[3] = plus_multiple(e3, o3, ROOT_OF_HALF);
    v[4] = e0 - o0;
    v[5] = plus_multiple(e1, o1, -ROOT_OF_HALF);
    v[6] = e2 - o2;
    v[7] = plus_multiple(e3, o3, -ROOT_OF_HALF);
}

/* Terms j and radix - j meet conjugate roots, so their sum needs only a cosine and their difference
 * a sine. Results q and radix - q share those products. */
INLINE void of_odd(Term *v, int radix, global const Term *roots)
{
    Term sums[LARGEST_UNROLLED], differences[LARGEST_UNROLLED], first = v[0];
    FOR_EACH_BELOW(j, 1, (radix + 1) / 2) {
        sums[j] = v[j] + v[radix - j];
        differences[j] = v[j] - v[radix - j];
        v[0] += sums[j];
    }
    FOR_EACH_BELOW(q, 1, (radix + 1) / 2) {
        Term cosines = first, sines = 0;
        FOR_EACH_BELOW(j, 1, (radix + 1) / 2) {
            Term root = roots[j * q % radix];
            cosines = plus_multiple(cosines, sums[j], root.x);
            sines = plus_multiple(sines, differences[j], root.y);
        }
        v[q] = cosines - times_minus_i(sines);
        v[radix - q] = cosines + times_minus_i(sines);
    }
}

/* ---- Stages ---- */

typedef struct {
    int radix, stride, reciprocal, shift, count; /* the last is of the tile's Terms */
    global const Term *roots;
} Stage;

/* The place of a butterfly's first term. `k` gets its twiddle factors' index. */
INLINE int start_of(Stage s, int radix, int butterfly, int *k)
{
    int row = butterfly >> s.shift, block = mul_hi(2 * (uint)row, (uint)s.reciprocal);
    *k = row - block * s.stride;
    return butterfly + (block * (radix - 1) * s.stride << s.shift);
}

INLINE Term twiddled(Stage s, int radix, Term z, int q, int k)
{
    return times(z, s.roots[radix + (q - 1) * s.stride + k]);
}

INLINE void unrolled_stage(local Term *tile, Stage s, int radix, bool is_in_time)
{
    int apart = s.stride << s.shift;
    ROLLED for (int butterfly = ITEM, k; butterfly * radix < s.count; butterfly += GROUP) {
        int start = start_of(s, radix, butterfly, &k);
        Term v[LARGEST_UNROLLED];
        FOR_EACH_BELOW(q, 0, radix) v[q] = tile[slot_of(start + q * apart)];
        if (s.stride > 1 && is_in_time) {
            FOR_EACH_BELOW(q, 1, radix) v[q] = twiddled(s, radix, v[q], q, k);
        }
        if (radix == 2)
            of_two(&v[0], &v[1]);
        else if (radix == 4)
            of_four(&v[0], &v[1], &v[2], &v[3]);
        else if (radix == 8)
            of_eight(v);
        else
            of_odd(v, radix, s.roots);
        if (s.stride > 1 && !is_in_time) {
            FOR_EACH_BELOW(q, 1, radix) v[q] = twiddled(s, radix, v[q], q, k);
        }
        FOR_EACH_BELOW(q, 0, radix) tile[slot_of(start + q * apart)] = v[q];
    }
}

/* As of_odd(), for a prime too large for registers. A work-item finds two results of a butterfly,
 * and so must leave its terms for the others. It decimates only in frequency. */
INLINE void prime_stage(local const Term *from, local Term *to, Stage s)
{
    int butterflies = s.count / s.radix, pairs = (s.radix + 1) / 2, apart = s.stride << s.shift;
    ROLLED for (int t = ITEM, k; t < butterflies * pairs; t += GROUP) {
        int q = t / butterflies, start = start_of(s, s.radix, t - q * butterflies, &k);
        Term cosines = from[slot_of(start)], sines = 0;
        ROLLED for (int j = 1, power = q; j < pairs; j++) {
            Term a = from[slot_of(start + j * apart)];
            Term b = from[slot_of(start + (s.radix - j) * apart)], root = s.roots[power];
            cosines = plus_multiple(cosines, a + b, root.x);
            sines = plus_multiple(sines, a - b, root.y);
            power += power + q < s.radix ? q : q - s.radix;
        }
        if (q == 0) {
            to[slot_of(start)] = cosines;
            continue;
        }
        Term low = cosines - times_minus_i(sines), high = cosines + times_minus_i(sines);
        to[slot_of(start + q * apart)] = twiddled(s, s.radix, low, q, k);
        to[slot_of(start + (s.radix - q) * apart)] = twiddled(s, s.radix, high, s.radix - q, k);
    }
}

/* The terms start at tiles[base], and the result says where they start afterwards. */
INLINE int run_stage(local Term *tiles, int base, Stage s, bool is_in_time)
{
    switch (s.radix) {
    case 2: unrolled_stage(tiles + base, s, 2, is_in_time); return base;
    case 3: unrolled_stage(tiles + base, s, 3, is_in_time); return base;
    case 4: unrolled_stage(tiles + base, s, 4, is_in_time); return base;
    case 5: unrolled_stage(tiles + base, s, 5, is_in_time); return base;
    case 7: unrolled_stage(tiles + base, s, 7, is_in_time); return base;
    case 8: unrolled_stage(tiles + base, s, 8, is_in_time); return base;
    default: prime_stage(tiles + base, tiles + (base ^ TILE / 2), s); return base ^ TILE / 2;
    }
}
