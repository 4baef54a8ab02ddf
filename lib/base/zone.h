/* Memory that is taken piece by piece and given back all at once, without malloc. */
#ifndef ARCTALLY_PROFILE_REGION_H
#define ARCTALLY_PROFILE_REGION_H

#include <stdbool.h>
#include <stddef.h>

/* Starts zeroed. */
struct region {
    struct region_block *blocks;
    char *next;
    size_t room;
    /* Stays set, so that a long job can skip what it has no room for and check once at the end. */
    bool exhausted;
};

/* Zeroed and aligned to 16 bytes, or NULL. */
void *region_take(struct region *region, size_t count, size_t size);
/* Gives back early a piece of `size` bytes, if it was large enough to have its own block. */
void region_drop(struct region *region, void *piece, size_t size);
char *region_copy_string(struct region *region, const char *text, size_t length);
void region_release(struct region *region);

#endif
