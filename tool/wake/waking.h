/* Starts and ends the profile of a dormant process that is running. */
#ifndef ARCTALLY_TOOL_WAKE_WAKING_H
#define ARCTALLY_TOOL_WAKE_WAKING_H

#include "summons.h"

/* With `replaces`, a profile at `path` in which nothing counts any more is moved to PATH.old. */
bool wake_process(struct door *door, const char *path, bool replaces, struct error *error);
bool put_to_sleep(struct door *door, struct error *error);

#endif
