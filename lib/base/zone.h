/* Memory that is taken piece by piece and given back all at once, without malloc. */
#ifndef ARCTALLY_LIB_BASE_ZONE_H
#define ARCTALLY_LIB_BASE_ZONE_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct zone {
    struct zone_block *blocks;
    char *next;
    size_t room;
    /* Stays set, so that a long job can skip what it has no room for and check once at the end. */
    bool exhausted;
};

/* Zeroed and aligned to 16 bytes, or NULL. */
void *zone_take(struct zone *zone, size_t count, size_t size);
/* The same, for a piece that will be filled at once: a large one gets its pages in one go. */
void *zone_take_filled(struct zone *zone, size_t size);
/* Gives back early a piece of `size` bytes, if it was large enough to have its own block. */
void zone_drop(struct zone *zone, void *piece, size_t size);
char *zone_copy_string(struct zone *zone, const char *text, size_t length);
void zone_release(struct zone *zone);
/* Unmaps the blocks that released zones have left for the next. */
void zone_release_spares(void);

#endif
