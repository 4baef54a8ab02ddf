// Source mode: each call in the source stays a call, at any level of optimization, and so the usual
// hooks count it.
#ifndef ARCTALLY_PLUGIN_SELECT_SOURCE_MODE_H
#define ARCTALLY_PLUGIN_SELECT_SOURCE_MODE_H

#include "plugin/gcc.h"

// To be called before anything is parsed.
void start_source_mode(const char *plugin);

// To be called once all functions are lowered, and before any is optimized.
void keep_source_calls();

// To be called in either mode, since the objects of a link may have been compiled in this one.
void keep_source_calls_at_link_time(const char *plugin);

// The mode goes with each function, so a link with -flto can mix modes and needs no argument.
bool is_in_source_mode(tree decl);

// Whether `call` is the compiler's way of doing something, which another level may do inline.
bool is_compilers_call(rtx_insn *call);

// Whether -flto made `decl` to call the static constructors or destructors of source-mode files.
bool only_calls_source_constructors(tree decl);

#endif
