/* scheduler/workers/sleep.c and wait.c: no task is left in a queue while every thread that could
 * run it sleeps, and no waiter sleeps on once its goal is met. Naps are left out, so a lost wake-up
 * shows.
 *
 * Thread 0 is a pool thread. Thread 1 is a caller that runs tasks until its goal is met and then
 * leaves. The submitter never helps. Each WITHOUT_ macro removes one step.
 */
#define TASKS 2

byte queued, ran;
byte count; /* of the enlisted */
bool enlisted[2], woken_for_work[2];
bool goal, left;

#define IS_MET (id == 1 && goal)

inline wake(who) {
    if :: enlisted[who] -> enlisted[who] = false; count-- :: else fi
}

inline wake_for_work() {
    atomic {
        if
        :: enlisted[0] -> woken_for_work[0] = true; wake(0)
        :: enlisted[1] -> woken_for_work[1] = true; wake(1)
        :: else
        fi
    }
}

inline find() {
    atomic { if :: queued > 0 -> queued--; ran++; found = true :: else -> found = false fi }
}

proctype thread(byte id) {
    bool found;
    do
    :: IS_MET -> break
    :: else ->
        find();
        if
        :: found
        :: else ->
            atomic { enlisted[id] = true; woken_for_work[id] = false; count++ };
#ifndef WITHOUT_SECOND_LOOK_AT_GOAL
            found = IS_MET;
#endif
#ifndef WITHOUT_SECOND_LOOK_FOR_WORK
            if :: !found -> find() :: else fi;
#endif
            if :: found -> atomic { wake(id) } :: else fi;
end:        !enlisted[id]
        fi
    od;
#ifndef WITHOUT_PASSING_THE_WAKE_ON
    if :: woken_for_work[id] -> wake_for_work() :: else fi;
#endif
    left = true
}

proctype submitter() {
    byte i;
    bool sleepers;
    for (i : 1 .. TASKS) {
#ifdef WITHOUT_PUBLISHING_FIRST
        sleepers = count > 0;
        queued++;
#else
        queued++;
        sleepers = count > 0;
#endif
        if :: sleepers -> wake_for_work() :: else fi
    }
}

proctype finisher() {
    goal = true;
    atomic { wake(1) }
}

init {
    atomic { run thread(0); run thread(1); run submitter(); run finisher() };
    timeout;
    assert(ran == TASKS && left)
}
