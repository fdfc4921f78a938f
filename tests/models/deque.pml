/* scheduler/workers/deque.h: every item that is pushed is taken exactly once, by the owner or one
 * of two thieves, in a ring small enough to wrap and to grow.
 *
 * The owner's store to `bottom` in pop goes through a store buffer, as on real processors, and
 * being sequentially consistent is what drains it. Each WITHOUT_ macro removes one step.
 */
#define SIZE 2
#define ITEMS 4

byte slots[3 * SIZE]; /* the first ring, and then the larger one */
byte size = SIZE;
short top, bottom;
short buffered; /* the owner's pending store */
bool is_buffered;
byte taken[ITEMS + 1];
byte finished;

#define SLOT(size, index) slots[(size) - SIZE + (index) % (size)]
#define OWN_BOTTOM (is_buffered -> buffered : bottom)

inline drain() {
    atomic { if :: is_buffered -> bottom = buffered; is_buffered = false :: else fi }
}

inline take(item) {
    atomic { taken[item]++; assert(item > 0 && taken[item] == 1) }
}

inline push(item) {
    b = OWN_BOTTOM;
    t = top;
    if
#ifndef WITHOUT_FULL_CHECK
    :: b - t >= size ->
#ifdef WITHOUT_COPYING_FIRST
        size = 2 * SIZE;
#endif
        do :: t < b -> SLOT(2 * SIZE, t) = SLOT(SIZE, t); t++ :: else -> break od;
        size = 2 * SIZE
#endif
    :: else
    fi;
    SLOT(size, b) = item;
    drain();
    bottom = b + 1
}

inline pop() {
    b = OWN_BOTTOM - 1;
    if
    :: b < top -> skip
    :: else ->
        drain();
        atomic { buffered = b; is_buffered = true };
#ifndef WITHOUT_ORDERED_STORE
        drain();
#endif
        t = top;
        got = SLOT(size, b);
        if
        :: t < b -> take(got)
        :: else ->
#ifdef WITHOUT_OWNERS_EXCHANGE
            if :: t == b -> top = t + 1; take(got) :: else fi;
#else
            atomic { drain(); if :: t == b && top == t -> top++; take(got) :: else fi };
#endif
            drain();
            bottom = b + 1
        fi
    fi
}

active proctype memory() {
end: do :: atomic { is_buffered -> bottom = buffered; is_buffered = false } od
}

active proctype owner() {
    short b, t;
    byte got, next = 1;
    do
    :: next <= ITEMS -> push(next); next++
    :: OWN_BOTTOM > top -> pop()
    :: next > ITEMS && OWN_BOTTOM <= top -> break
    od;
    finished == 2;
    for (next : 1 .. ITEMS) { assert(taken[next] == 1) }
}

active [2] proctype thief() {
    short t;
    byte got, tries;
    for (tries : 1 .. 2) {
        t = top;
        if
        :: t < bottom ->
            got = size;
            got = SLOT(got, t);
#ifdef WITHOUT_THIEFS_EXCHANGE
            top = t + 1; take(got)
#else
            atomic { if :: top == t -> top++; take(got) :: else fi }
#endif
        :: else
        fi
    }
    finished++
}
