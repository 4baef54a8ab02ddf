/* The user's pager: $PAGER, or else less. */
#ifndef ARCTALLY_TOOL_UTIL_PAGER_H
#define ARCTALLY_TOOL_UTIL_PAGER_H

#include <stdbool.h>
#include <stdio.h>

/* Starts the pager and returns its input, or returns NULL if the user wants no pager. */
FILE *pager_open(void);
/* Waits until the user leaves it. Ends the program if it could not be run. */
void pager_close(FILE *pager);

#endif
