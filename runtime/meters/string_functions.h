/* Counts the work of the C library's string and memory functions. */
#ifndef ARCTALLY_RUNTIME_STRING_FUNCTIONS_H
#define ARCTALLY_RUNTIME_STRING_FUNCTIONS_H

#include "runtime/loader/rebinding.h"

extern struct rebinding_set string_functions;

/* Whether it has the originals that the replacements of others call. */
bool can_measure_strings(void);

#endif
