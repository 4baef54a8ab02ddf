/* Compares rebuilt packages with those that they are to replace. */
#ifndef ARCTALLY_TOOL_PACKAGE_COMPARISON_H
#define ARCTALLY_TOOL_PACKAGE_COMPARISON_H

#include "inventory.h"

/* Returns the packages, files and symbols that only `expected` has, as a LIST of struct fact. Adds
   all other differences to `differences`, in words. What a missing package or file would have held
   is not named again. */
struct table compare_inventories(const struct inventory *expected, const struct inventory *found,
                                 struct table *differences);

/* The fact's name and then, in brackets, what it is: "inflate (a symbol of /lib/libz.so.1)". */
const char *describe_fact(const struct fact *fact);

#endif
