/* The runtime's messages to the user. */
#ifndef ARCTALLY_RUNTIME_MESSAGES_H
#define ARCTALLY_RUNTIME_MESSAGES_H

#include <stdbool.h>

/* Writes a line to stderr; but after start-up only if that is a terminal, since descriptor 2 may
   have become someone's data. A process that was woken from outside says nothing. Signals must be
   blocked. */
void say(bool at_start_up, const char *first, const char *second);

/* Makes `say` do nothing from now on. */
void silence_messages(void);

#endif
