/* The signals that tell arctally to end, and cleaning up when one comes. */
#ifndef ARCTALLY_TOOL_UTIL_INTERRUPT_H
#define ARCTALLY_TOOL_UTIL_INTERRUPT_H

#include <signal.h>

#define SIGNALS(...) ((const int[]){__VA_ARGS__, 0})

/* These leave a signal alone that is ignored, as under nohup. Each list ends with 0. */
void handle_signals(const int *numbers, void (*handler)(int));
/* Those of `always` are in the set in any case. */
sigset_t signal_set(const int *always, const int *numbers);

/* From now on SIGHUP, SIGINT, SIGQUIT and SIGTERM call `cleanup`, which must be safe in a signal
   handler, and then end arctally. A signal that is ignored stays ignored. */
void on_interrupt(void (*cleanup)(void));

/* For a helper that serves arctally: handles and unblocks the signals, even if they were ignored.
 */
void take_signals(const int *numbers, void (*handler)(int), int flags);

#endif
