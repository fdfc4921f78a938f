/* Quantities as people read them. The text lasts to the end of the enclosing block. */
#ifndef PROFILER_UNITS_H
#define PROFILER_UNITS_H

enum { QUANTITY_SIZE = 48 };

#define TIME(nanoseconds) time_text((char[QUANTITY_SIZE]){0}, nanoseconds)
#define BYTES(bytes) bytes_text((char[QUANTITY_SIZE]){0}, bytes)
#define COUNT(count) count_text((char[QUANTITY_SIZE]){0}, (double)(count))

const char *time_text(char text[], double nanoseconds);
const char *bytes_text(char text[], double bytes);
const char *count_text(char text[], double count);

#endif
