/* GCC's demangler, held to limits of stack, time and memory that no symbol can exceed. */
#ifndef ARCTALLY_TOOL_SYMBOLS_DEMANGLER_H
#define ARCTALLY_TOOL_SYMBOLS_DEMANGLER_H

/* Returns the C++ name from malloc, or NULL if the symbol is malformed or beyond the limits. Any
   thread may call it. */
char *demangle_within_limits(const char *symbol);

#endif
