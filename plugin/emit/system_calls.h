// An asm statement that makes a system call passes no function of the C library, and so would give
// the runtime no notice of a seccomp filter.
#ifndef ARCTALLY_PLUGIN_EMIT_SYSTEM_CALLS_H
#define ARCTALLY_PLUGIN_EMIT_SYSTEM_CALLS_H

// Puts a hook before each such statement of the current function, and returns whether there was
// one. Instructions from the UID `first_added` on are the plugin's own.
bool hook_system_calls(int first_added);

#endif
