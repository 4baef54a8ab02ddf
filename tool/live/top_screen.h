/* `top` on a terminal: drawing and keys. */
#ifndef ARCTALLY_TOOL_LIVE_TOP_SCREEN_H
#define ARCTALLY_TOOL_LIVE_TOP_SCREEN_H

#include "top_interval.h"

#include <signal.h>

/* What the keys change. */
struct top_view {
    enum top_order order;
    size_t limit, first_row;
    bool is_frozen, shows_help, wants_to_quit;
};

/* Returns false, and leaves the terminal alone, unless standard input and output are one that can
   show a screen. The program's exit closes it too. */
bool screen_open(void);
/* If a signal asked the program to end meanwhile, it now dies of that. */
void screen_close(void);

/* While there is a screen, signals arrive only in a wait with this mask. Otherwise it is NULL. */
const sigset_t *screen_waiting_mask(void);
bool screen_was_interrupted(void);

void screen_draw(struct top_view *view, const struct interval *interval);
/* Acts on the keys that are waiting, and on a change of size. */
void screen_read_keys(struct top_view *view);

#endif
