/* The store: a file in the profile directory, mapped shared by this process and its forks. All
   of this is lock-free and safe in a signal handler. */
#ifndef ARCTALLY_LIB_STORE_ARENA_H
#define ARCTALLY_LIB_STORE_ARENA_H

#include "lib/base/guest.h"
#include "lib/layout/arena.h"
#include "lib/profile/tables_file.h"

extern struct arena_header *arena;

static inline uint64_t arena_used(void)
{
    return LOAD(arena->used) & ~ARENA_SHRINKING;
}

/* A chunk's zeroed payload, or 0. struct arena_chunk says what `detail` is for each type. */
arena_ref arena_take(enum chunk_type type, uint32_t lane, uint64_t detail, uint64_t size);
/* The same in plain memory, which no other process can see. */
arena_ref arena_take_memory(uint64_t size);

/* Has arena_take work for a good while with no system call. */
void arena_reserve(bool is_frugal);

/* Whether so much may go to something other than counts, which need most of that reserve. */
bool arena_can_spare(uint64_t size);

/* NULL for 0, and for a part of the file that another process added and this one can't map. */
void *arena_at(arena_ref ref);
/* For a link that may be wrong: NULL unless it leads to such a chunk in the file. */
struct arena_chunk *arena_chunk_at(arena_ref ref, uint64_t least_size);
/* The same, with the size that was checked. */
struct arena_chunk *arena_checked_chunk(arena_ref ref, uint64_t *size);
struct arena_lane *arena_lane_at(arena_ref ref);
uint64_t arena_payload_size(const void *payload);
/* Whether arena_at will work for all that has been taken so far. */
bool arena_map_all(void);

/* Puts a payload that starts with an arena_ref at the head of a list. */
void arena_push(arena_ref *list, arena_ref item);

/* Truncates the file to what is in use. It grows again if need be. */
void arena_shrink(void);

/* A copy of all that is in use; its data is NULL on failure. */
struct bytes arena_copy(struct zone *zone);

/* Takes the pages out of this process's memory; they come back as they are touched. */
void arena_drop_pages(void);

static inline void note_loss(enum loss kind, uint64_t count)
{
    int more = (int)kind - FIRST_LOSSES;
    FETCH_ADD(*(more < 0 ? &arena->losses[kind] : &arena->more_losses[more]), count);
}

#endif
