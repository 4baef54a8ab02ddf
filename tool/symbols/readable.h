/* Names after the source, for the functions that the compiler names in its own way. */
#ifndef ARCTALLY_TOOL_SYMBOLS_READABLE_H
#define ARCTALLY_TOOL_SYMBOLS_READABLE_H

#include "lib/base/zone.h"

#include <stdint.h>

/* `name` is what `demangled` gave, or a qualified name from DWARF. `file` and `line` say where the
   function is defined, and may be "" and 0. An ordinary function gets `name` itself; the others get
   names like these:

       parse(char const*)::{lambda at config.cc:41}     or, with no line, ...::{lambda#1}
       parse(char const*)::{lambda at config.cc:41}<int>
       parse(char const*)::{lambda at config.cc:41} [lambda thunk]
       fetch(int) [coroutine body]
       fetch(int) [coroutine destroy]
       solve [OpenMP region at grid.c:88]               or, with no line, solve [OpenMP region #0]
       module::procedure
       module::submodule::procedure
       main program */
const char *readable_name(struct zone *zone, const char *name, const char *file, uint32_t line);

/* The first '[' in `text` that opens one of the roles above, such as "[coroutine body]", or NULL.
 */
const char *find_role(const char *text);

#endif
