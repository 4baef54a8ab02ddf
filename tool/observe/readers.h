/* A rwlock counts its readers but does not name them. So they are taken to be the threads that are
   in a function which takes a read lock. */
#ifndef ARCTALLY_TOOL_OBSERVE_READERS_H
#define ARCTALLY_TOOL_OBSERVE_READERS_H

#include "blocked_stack.h"

/* The later, the likelier it is that a thread holds a read lock. */
enum reading { NOT_READING, IN_READING_FUNCTION, BETWEEN_LOCK_AND_UNLOCK };

/* `directory` is the profile's. */
enum reading reading_of_stack(const struct code_map *map, const struct blocked_stack *stack,
                              int directory);

#endif
