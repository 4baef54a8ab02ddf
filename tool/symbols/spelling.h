/* One spelling for each C++ type. The demangler and DWARF each have their own, and both write out
   what a programmer leaves to a typedef or a default. */
#ifndef ARCTALLY_TOOL_SYMBOLS_SPELLING_H
#define ARCTALLY_TOOL_SYMBOLS_SPELLING_H

#include "lib/base/zone.h"

/* Returns the function's name with types such as `std::string const&`, `std::vector<unsigned long>`
   and `std::array<int, 3>`. A name that needs no change is returned itself. */
const char *with_usual_types(struct zone *zone, const char *name);

#endif
