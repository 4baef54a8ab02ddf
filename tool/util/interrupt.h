/* Cleans up when a signal tells arctally to end. */
#ifndef ARCTALLY_TOOL_UTIL_INTERRUPT_H
#define ARCTALLY_TOOL_UTIL_INTERRUPT_H

/* In the order in which they run: a program is ended before the file that it writes is removed. */
enum cleanup_stage { END_PROGRAMS, REMOVE_DRAFTS, CLEANUP_STAGES };

/* From now on SIGHUP, SIGINT, SIGQUIT and SIGTERM call `cleanup`, which must be safe in a signal
   handler, and then end arctally. A signal that is ignored stays ignored. */
void on_interrupt(enum cleanup_stage stage, void (*cleanup)(void));

#endif
