/* The rules, by the file that has them. findings.c has their order. */
#ifndef PROFILER_FINDINGS_RULES_H
#define PROFILER_FINDINGS_RULES_H

#include "profiler/findings/inquiry.h"

/* stalls.c */
rule_fn find_lost_cpu_time, find_blocked_tasks;

/* devices.c */
rule_fn find_compile_time, find_fall_backs, find_thrash;

/* transfers.c */
rule_fn find_repeated_uploads, find_bouncing;

/* grain.c */
rule_fn find_small_tasks;

/* locality.c */
rule_fn find_poor_locality;

/* serial.c */
rule_fn find_serial_stage, find_serial_code, find_slow_submitter;

/* chains.c */
rule_fn find_straggler, find_serial_chain;

#endif
