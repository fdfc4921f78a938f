#ifndef TOOLS_TUNE_H
#define TOOLS_TUNE_H

/* Takes the words after the command's name, and returns the exit status. */
int tune_command(char **arguments);
extern const char tune_usage[];

#endif
