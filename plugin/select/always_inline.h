// For source mode: which always_inline functions work just as well when they are called.
#ifndef ARCTALLY_PLUGIN_SELECT_ALWAYS_INLINE_H
#define ARCTALLY_PLUGIN_SELECT_ALWAYS_INLINE_H

// Takes the attribute from each of those, and sees that it has a body to call.
void release_always_inline_functions();

#endif
