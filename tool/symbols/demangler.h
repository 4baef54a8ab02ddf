/* GCC's demangler, held to limits of stack, time and memory. Its own limit is only on a
   symbol's length. That refuses real symbols of more than 1024 bytes, and lets through ones of 500
   bytes whose back references double the work 60 times, with or without printing anything. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEMANGLER_H
#define ARCTALLY_TOOL_SYMBOLS_DEMANGLER_H

/* Returns the C++ name from malloc, or NULL if the symbol is malformed or beyond the limits. Any
   thread may call it. */
char *demangle_within_limits(const char *symbol);

#endif
