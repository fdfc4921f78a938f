/* erf and gelu, which come from the normal distribution. Only maths.h includes this. */

static ALWAYS_INLINE real OWN(erf)(real x)
{
    /* erf(a) / a - 1 in a^2, fitted on [0, 1]. */
    static const real near_terms[] =
        TERMS((0.12837917, -0.37612626, 0.11283579, -0.02685335, 0.0051871743, -0.0007997992,
               7.807466e-05),
              (0.12837916709551256, -0.37612638903183343, 0.11283791670936949,
               -0.026866170641958426, 0.005223977596726157, -0.0008548325484329096,
               0.00012055280470044484, -1.4924464999614126e-05, 1.6444141019453367e-06,
               -1.6183905229031798e-07, 1.3616272320449187e-08, -7.606913832034188e-10));
    /* ln erfc(a) in a - 1, fitted from a = 1 to the limit below, where erf rounds to 1. */
    static const real far_terms[] = TERMS(
        (-1.8496056, -2.638963, -0.8431662, -0.041304182, 0.009560009, -0.00159233, 0.00012921562),
        (-1.8496055099332485, -2.6389675142347198, -0.8431072563624005, -0.041561097964504135,
         0.010033824556122171, -0.001977897448447658, 0.00023730179576535995,
         2.6335014482378585e-05, -2.7271095600620377e-05, 9.768388839516761e-06,
         -2.2272459265361418e-06, 2.7343563287114906e-07, 2.198071310730539e-08,
         -1.9805325178487622e-08, 4.948129011049045e-09, -7.000476211032661e-10,
         5.586717618215962e-11, -1.9590448850949745e-12));
    real a = at_most(PICK(4, 6), magnitude(x)), near = mad(a, POLYNOMIAL(a * a, near_terms), a);
    struct OWN(reduced) r = OWN(reduce)(POLYNOMIAL(a - 1, far_terms), -0.0F);
    real scale = OWN(power_of_two)(r.n, 0), far = mad(-scale, OWN(small_expm1)(r.sum), 1 - scale);
    return with_sign(a < 1 ? near : far, x);
}

/* x Phi(x) = max(x, 0) - a Phi(-a) for a = |x|, and Phi(-a) = e^(-a^2 / 2) / (2 + 2a + a v), where
 * v only goes from -0.4 to 0.5. Nothing cancels, so the negative tail keeps its digits. */
static ALWAYS_INLINE real OWN(gelu)(real x)
{
    /* v in (a - 4) / (a + 4), fitted from a = 0 to the limit below, where the tail rounds to 0. */
    static const real terms[] = TERMS(
        (0.14800663, 0.48326105, -0.1251909, -0.025120897, 0.035242546, -0.0054056696, -0.008302218,
         0.0033114713, 0.0016718322, -0.00038967538),
        (0.14800658646501794, 0.4832604635634387, -0.12518682364358394, -0.02510120637524553,
         0.035182266562584025, -0.005598524358104992, -0.008029332023783146, 0.00408062164489075,
         0.0013061887803701424, -0.001608697598088115, -1.943561964274998e-05, 0.000506886038794087,
         -0.00010011765390935413, -0.00013569089430601113, 5.5357476801715195e-05,
         3.04083105054841e-05, -2.12587646527843e-05, -5.140435546071644e-06, 6.746164104581334e-06,
         4.0084753467367156e-07, -1.8206834711746439e-06, 7.214927510920338e-08,
         3.908159235259522e-07, -1.2234991351295059e-08, -4.979614740691867e-08,
         -4.184272827028132e-09));
    real a = at_most(PICK(15, 39), magnitude(x)), v = POLYNOMIAL((a - 4) / (a + 4), terms);
    struct OWN(reduced) r = OWN(reduce)(a * a / -2, product_error(a, a) / -2);
    real tail = mad(a, OWN(small_expm1)(r.sum), a) / mad(a, 2, mad(a, v, 2));
    return at_least(-0.0F, x) - OWN(scaled)(tail, r.n);
}
