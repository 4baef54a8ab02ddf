// Files that can't be profiled, and that the plugin therefore leaves as they are.
#ifndef ARCTALLY_PLUGIN_SELECT_PLAIN_CODE_H
#define ARCTALLY_PLUGIN_SELECT_PLAIN_CODE_H

#include "plugin/gcc.h"

// Decides for this unit, and says why if it stays plain: once for a whole `arctally build`.
// `is_hosted` is the user's word that the code will run on glibc.
void choose_whether_plain(bool is_hosted);
bool is_unit_plain();

// With -flto, these carry the decision to the link, which has other options.
void mark_functions_plain();
bool is_marked_plain(tree decl);

#endif
