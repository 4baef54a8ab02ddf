/* Tells the user of the processes that are not woken. */
#ifndef ARCTALLY_TOOL_WAKE_LEFT_OUT_H
#define ARCTALLY_TOOL_WAKE_LEFT_OUT_H

#include "roster.h"

/* Names each once, in one line for each reason. Of those that start later, it names only the ones
   that have dormant code. */
void report_left_out(struct roster *roster);

/* For a roster in which none can be woken. Always returns false. */
bool explain_failure(struct roster *roster, struct failure *failure);

#endif
