/* On, off and reset for the counts in the arena; lib/layout/counts.h has the arithmetic. The
   program and the command both do this, without a lock, and either may be stopped or killed in the
   middle.
 */
#ifndef ARCTALLY_LIB_STORE_SWITCHES_H
#define ARCTALLY_LIB_STORE_SWITCHES_H

#include "arena.h"

struct order {
    enum switch_state state; /* SWITCH_UNSET leaves it as it is */
    bool resets;
    bool is_restart; /* it also applies to what is stopped */
    /* A running thread updates its own shadows at its next sample, so that all its counts change at
     * one instant. That takes some milliseconds for each. */
    bool is_patient;
    /* NULL selects every lane, and those of processes that are starting. */
    bool (*selects)(const struct arena_lane *lane, uint32_t argument);
    uint32_t argument;
};

/* Returns -ENOSPC if there is no room for the shadows, and has then changed nothing. */
int switches_obey(struct order order);

/* Puts a new chunk of counts under a switch. */
void switch_add_chunk(struct arena_switch *control, arena_ref chunk);

/* For a switch whose counts no other thread is adding to. */
void switch_set(struct arena_switch *control, enum switch_state state);

/* Updates the shadows if a patient order is waiting for that. For the lane's thread. */
void switch_serve(struct arena_switch *control);

/* Takes each recorded count out of its chunk, into the word that `find_home` gives for it. A count
   stays where that is NULL. Returns whether all were moved. */
typedef uint64_t *home_finder(void *data, arena_ref chunk, size_t index);
bool switch_move_counts(struct arena_switch *control, home_finder *find_home, void *data);

static inline enum switch_state state_ordered(uint64_t order)
{
    return (enum switch_state)(order % 4);
}

#endif
