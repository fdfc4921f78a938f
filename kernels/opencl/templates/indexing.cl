/* Gathers and scatters. Both pair each of the indices, [outers, count, inner], with an element of
 * an array that is [outers, extent, inner].
 *
 * An index out of range is skipped, and its position is noted in steps of `grain` so that it fits.
 * If the indices are few, the first work-item to meet one searches them for the first. Otherwise
 * `second` does, from the least position. */
#define OPERAND(name) Index name##_at, Index name##_0, Index name##_1, Index name##_2
#define AT(name, outer, row, column) \
    name[name##_at + (outer) * name##_0 + (row) * name##_1 + (column) * name##_2]
#define PAIRING \
    global Value *out, global const Value *values, global const long *indices, \
    global const long *order, global Value *losses, global uchar *marks, global uint *faults, \
    OPERAND(values), OPERAND(indices), Index outers, Index extent, Index count, Index inner, \
    Index wrap, Index ticket, Index grain, Index length, Index sorted, Index has_losses, \
    Index has_few

INLINE long wrapped(long index, Index wrap)
{
    return index < 0 ? index + wrap : index;
}

#define PLACE_OF(outer, row, column) wrapped(AT(indices, outer, row, column), wrap)
#define IS_INSIDE(place) ((ulong)(place) < (ulong)extent)
#define COMPLAIN(outer, row, column) \
    do { \
        if (claim_fault(faults, ticket, (((outer) * count + (row)) * inner + (column)) / grain) && \
            has_few) \
            NAME_FIRST_FAULT(0); \
    } while (0)
#define NAME_FIRST_FAULT(from) \
    ROLLED for (Index at = from; at < outers * count * inner; at += indices_2 ? 1 : inner) { \
        long index = AT(indices, at / inner / count, at / inner % count, at % inner); \
        if (!IS_INSIDE(wrapped(index, wrap))) { \
            name_fault(faults, ticket, index); \
            break; \
        } \
    }

#define POSITION(place) ((outer * extent + (Index)(place)) * inner + column)
#define TARGET(place) out[POSITION(place)]
#define FOR_EACH_TERM \
    for (Index row = 0; row < count; row++) \
        for (Index column = left; column < min(left + length, inner); column++)

/* Repeated columns were sorted only once. */
#define ORDER_OF_COLUMN \
    ((indices_2 ? (indices_0 ? outer * inner : 0) + column : indices_0 ? outer : 0) * count)

#ifdef GATHER

/* A work-item takes `length` consecutive results. */
KERNEL first(PAIRING PARAMETERS)
{
    Index i = (GROUP_ID * GROUP + ITEM) * length, end = min(i + length, outers * count * inner);
    Index column = i % inner, row = i / inner % count, outer = i / inner / count;
    for (; i < end; i++) {
        long place = PLACE_OF(outer, row, column);
        if (IS_INSIDE(place)) {
            out[i] = AT(values, outer, (Index)place, column);
        } else {
            out[i] = (Value)(0);
            COMPLAIN(outer, row, column);
        }
        if (++column == inner) {
            column = 0;
            if (++row == count) {
                row = 0;
                outer++;
            }
        }
    }
}

#elif defined(ASSIGN)

/* As for a scatter, below; but of a run of rows with one place, only the last is stored. */
KERNEL first(PAIRING PARAMETERS)
{
    Index item = GROUP_ID * GROUP + ITEM, bands = (inner + length - 1) / length;
    Index outer = item / bands / (sorted ? count : 1), left = item % bands * length;
    if (outer >= outers)
        return;
    if (!sorted) {
        FOR_EACH_TERM {
            long place = PLACE_OF(outer, row, column);
            if (IS_INSIDE(place))
                TARGET(place) = AT(values, outer, row, column);
            else
                COMPLAIN(outer, row, column);
        }
        return;
    }
    Index column = left, k = item / bands % count;
    order += ORDER_OF_COLUMN;
    long place = PLACE_OF(outer, (Index)order[k], column);
    if (!IS_INSIDE(place))
        COMPLAIN(outer, (Index)order[k], column);
    else if (k + 1 == count || PLACE_OF(outer, (Index)order[k + 1], column) != place)
        TARGET(place) = AT(values, outer, (Index)order[k], column);
}

#else

#define PLUS(a, b) ((Value)((Total)(a) + (Total)(b)))

/* Kahan's summation: a float would stop growing, so what each addition loses joins the next. */
INLINE Value add_with_loss(Value total, Value term, Value *loss)
{
#if (defined(FLOATING) || defined(COMPLEX)) && !defined(DOUBLES)
    term -= *loss;
    Value sum = total + term, lost = sum - total - term;
    *loss = isfinite(lost) ? lost : (Value)(0);
    return sum;
#else
    return PLUS(total, term);
#endif
}

#if defined(COMPLEX)
#define IS_INFINITE(z) (isinf((z).x) || isinf((z).y))
#elif defined(FLOATING)
#define IS_INFINITE isinf
#else
#define IS_INFINITE(x) false
#endif

/* A total that would overflow is kept times SMALL from then on. */
INLINE Value add_in_range(Value total, Value term, Value *loss, bool *is_scaled)
{
    if (!*is_scaled) {
        Value lost = *loss, sum = add_with_loss(total, term, loss);
        if (!IS_INFINITE(sum))
            return sum;
        *is_scaled = true;
        *loss = lost * SMALL;
        total *= SMALL;
    }
    return add_with_loss(total, term * SMALL, loss);
}

#define FOR_EACH_PLACE(statement) \
    FOR_EACH_TERM { \
        long place = PLACE_OF(outer, row, column); \
        if (IS_INSIDE(place)) \
            statement; \
    }

/* One work-item does all the adding to an element, in order. Unless `sorted`, it has `length` whole
 * columns, and from its first overflow it `marks` which totals are scaled. Otherwise `order` lists
 * each column's rows by place, and it has one run of those. */
KERNEL first(PAIRING PARAMETERS)
{
    Index item = GROUP_ID * GROUP + ITEM, bands = (inner + length - 1) / length;
    Index outer = item / bands / (sorted ? count : 1), left = item % bands * length;
    if (outer >= outers)
        return;
    if (has_losses)
        FOR_EACH_PLACE(losses[POSITION(place)] = (Value)(0))
    if (!sorted) {
        bool has_marks = false;
        FOR_EACH_TERM {
            long place = PLACE_OF(outer, row, column);
            if (!IS_INSIDE(place)) {
                COMPLAIN(outer, row, column);
                continue;
            }
            Index at = POSITION(place);
            Value loss = has_losses ? losses[at] : (Value)(0);
            bool is_scaled = has_marks && marks[at];
            out[at] = add_in_range(out[at], AT(values, outer, row, column), &loss, &is_scaled);
            if (has_losses)
                losses[at] = loss;
            if (!is_scaled)
                continue;
            if (!has_marks)
                FOR_EACH_PLACE(marks[POSITION(place)] = false)
            marks[at] = has_marks = true;
        }
        if (has_marks) {
            FOR_EACH_TERM {
                long place = PLACE_OF(outer, row, column);
                if (IS_INSIDE(place) && marks[POSITION(place)]) {
                    TARGET(place) *= LARGE;
                    marks[POSITION(place)] = false;
                }
            }
        }
        return;
    }
    Index column = left, k = item / bands % count;
    order += ORDER_OF_COLUMN;
    long place = PLACE_OF(outer, (Index)order[k], column);
    if (k > 0 && PLACE_OF(outer, (Index)order[k - 1], column) == place)
        return;
    if (!IS_INSIDE(place)) {
        COMPLAIN(outer, (Index)order[k], column);
        return;
    }
    Value total = TARGET(place), loss = (Value)(0);
    bool is_scaled = false;
    for (; k < count && PLACE_OF(outer, (Index)order[k], column) == place; k++)
        total = add_in_range(total, AT(values, outer, (Index)order[k], column), &loss, &is_scaled);
    if (is_scaled)
        total *= LARGE;
    TARGET(place) = total;
}

#endif

KERNEL second(PAIRING PARAMETERS)
{
    if (ITEM == 0 && faults[4 * ticket] != UINT_MAX)
        NAME_FIRST_FAULT((Index)faults[4 * ticket] * grain)
}
