/* The commands for tensor files. Each takes the arguments after its name, and gives a status. */
#ifndef TOOLS_FILES_H
#define TOOLS_FILES_H

int show_command(char **arguments);
int convert_command(char **arguments);
extern const char show_usage[], convert_usage[];

#endif
