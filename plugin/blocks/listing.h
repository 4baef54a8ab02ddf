// What GCC writes for each RTL instruction, which may be no machine instruction, or several.
#ifndef ARCTALLY_PLUGIN_BLOCKS_LISTING_H
#define ARCTALLY_PLUGIN_BLOCKS_LISTING_H

#include "plugin/gcc.h"

struct Listed {
    std::string address; // an expression for one within the last of them
    unsigned instructions = 0;
    bool is_opaque = false; // an asm statement, or an instruction that repeats itself
};

// By UID.
using Listing = std::map<int, Listed>;

// The function's assembly is written between these two. Instructions from this UID on are hooks,
// and are left out, as are asm statements.
void begin_listing(int first_added);
Listing end_listing();

// A label that the unit has not used yet.
std::string new_instruction_label();

#endif
