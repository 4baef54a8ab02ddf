/* The names that reports show. */
#ifndef ARCTALLY_TOOL_SYMBOLS_NAMES_H
#define ARCTALLY_TOOL_SYMBOLS_NAMES_H

#include "lib/profile/calls.h"

/* A symbol as the programmer would write it. */
const char *demangled(struct zone *zone, const char *symbol);

const char *function_name(struct tally *tally, const struct source_function *function);
/* The file name of the module at `place`, or "". */
const char *module_name(const struct tally *tally, uint64_t place);

/* Whether a mangled name is in std:: or __gnu_cxx::, or is local to a function that is. */
bool is_std_symbol(const char *symbol);
/* Whether a file is one of the headers that come with the compiler or the C library. */
bool is_std_header(const char *path);

#endif
