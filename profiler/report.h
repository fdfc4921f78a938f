#ifndef PROFILER_REPORT_H
#define PROFILER_REPORT_H

/* rill report TRACE [--json] [--compare OTHER] [--dot FILE] [--html FILE] */
int report_command(char **arguments);

#endif
