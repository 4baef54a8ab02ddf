/* Remembers which mappings are the runtime's, so that they can be kept out of the program's locked
   memory. Takes no lock. */
#ifndef ARCTALLY_LIB_BASE_FOOTPRINT_H
#define ARCTALLY_LIB_BASE_FOOTPRINT_H

#include "span.h"

#include <stdbool.h>

/* Nothing is remembered before this. */
void footprint_begin(uint64_t page_size);

void footprint_add(uint64_t start, uint64_t size);
/* For a whole mapping, or one of its ends. */
void footprint_remove(uint64_t start, uint64_t size);

/* The lowest of the mappings that end above `address`, or an empty span at UINT64_MAX. */
struct span footprint_after(uint64_t address);

/* The program has asked for all future mappings to be locked. */
void footprint_expect_locking(void);
bool footprint_would_be_locked(void);

#endif
