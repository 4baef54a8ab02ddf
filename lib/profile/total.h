/* The file that holds a tally: what is left of dead processes once they are compacted. */
#ifndef ARCTALLY_LIB_PROFILE_TOTAL_H
#define ARCTALLY_LIB_PROFILE_TOTAL_H

#include "tally.h"

extern const enum table_type row_table_types[ROW_KINDS];

/* Adds `file` to the tally. `absorbed` gets a view of the IDs of the arenas that it holds. */
bool total_parse(struct tally *tally, struct bytes file, struct table_view *absorbed,
                 struct failure *failure);

/* These two need a tally that keeps counts by thread, and return an error. `absorbed` is a LIST of
   uint64_t. The first appends to a LIST of char; the second replaces the file `name` in
   `directory`. */
int total_assemble(struct tally *tally, const struct table *absorbed, struct table *bytes);
int total_write(struct tally *tally, const struct table *absorbed, int directory, const char *name);

#endif
