/* A line on standard error, if that is a terminal, that appears once work has taken a while. */
#ifndef ARCTALLY_TOOL_UTIL_PROGRESS_H
#define ARCTALLY_TOOL_UTIL_PROGRESS_H

/* `activity` is a short constant. The clock starts with the first step. */
void progress_step(const char *activity);
/* Erases the line. Messages, opening a destination and exit all do this. */
void progress_end(void);

#endif
