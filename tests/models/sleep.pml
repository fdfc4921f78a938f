/* scheduler/workers/sleep.c, queues/steal.c and execution/wait.c: no task is left in a queue while
 * every thread that could run it sleeps, and no waiter sleeps on once its goal is met. Naps are left
 * out, so a lost wake-up shows.
 *
 * Thread 0 is a pool thread. Thread 1 is a caller that runs tasks until its goal is met and then
 * leaves. The submitter never helps. Each WITHOUT_ macro removes one step.
 */
#define TASKS 2

mtype = { AWAKE, LISTENING, WOKEN, WOKEN_FOR_WORK };

byte queued, ran;
bool stocked, idle[2]; /* members of the two sets */
mtype signal[2] = AWAKE;
bool goal, left;

#define IS_MET (id == 1 && goal)

inline send(who, what) {
    atomic { sent = signal[who] == LISTENING; if :: sent -> signal[who] = what :: else fi }
}

inline wake_if_idle(who) {
    if
    :: !sent && idle[who] ->
#ifdef WITHOUT_CLEARING_THE_BIT_FIRST
        send(who, WOKEN_FOR_WORK);
        idle[who] = false
#else
        idle[who] = false;
        send(who, WOKEN_FOR_WORK)
#endif
    :: else
    fi
}

inline announce() {
    sent = false;
    if
    :: true -> wake_if_idle(0); wake_if_idle(1)
    :: true -> wake_if_idle(1); wake_if_idle(0)
    fi
}

inline find() {
    found = false;
    if
    :: stocked -> atomic { if :: queued > 0 -> queued--; ran++; found = true :: else fi }
    :: else
    fi
}

inline unstock() {
    stocked = false;
#ifndef WITHOUT_LOOKING_AFTER_UNSTOCKING
    if :: queued > 0 -> stocked = true; announce() :: else fi
#endif
}

proctype thread(byte id) {
    bool found, sent, is_met, was_for_work, owes_a_look;
    do
    :: IS_MET -> break
    :: else ->
        find();
        if
        :: found
        :: else ->
            signal[id] = LISTENING;
            idle[id] = true;
#ifndef WITHOUT_SECOND_LOOK_AT_GOAL
            is_met = IS_MET;
#endif
#ifndef WITHOUT_SECOND_LOOK_FOR_WORK
            if :: !is_met -> find() :: else fi;
#endif
            if :: !is_met && !found && stocked && queued == 0 -> unstock() :: else fi;
end:        is_met || found || signal[id] != LISTENING;
            atomic { was_for_work = signal[id] == WOKEN_FOR_WORK; signal[id] = AWAKE };
            owes_a_look = owes_a_look || was_for_work;
            if :: was_for_work && found -> announce() :: else fi
        fi
    od;
#ifndef WITHOUT_PASSING_THE_WAKE_ON
    if :: owes_a_look && queued > 0 -> announce() :: else fi;
#endif
    left = true
}

proctype submitter() {
    byte i;
    bool sent;
    for (i : 1 .. TASKS) {
#ifdef WITHOUT_PUBLISHING_FIRST
        announce();
#endif
        queued++;
        if :: !stocked -> stocked = true :: else fi;
#ifndef WITHOUT_PUBLISHING_FIRST
        announce()
#endif
    }
}

proctype finisher() {
    bool sent;
    goal = true;
    send(1, WOKEN)
}

init {
    atomic { run thread(0); run thread(1); run submitter(); run finisher() };
    timeout;
    assert(ran == TASKS && left)
}
