#include "aside.h"

#include "runtime/loader/objects.h"

uint64_t allocator_code;

/* In a static link, or beside an allocator of its own, the program's code can't be told apart. */
bool is_programs_own(uint64_t site)
{
    const struct object *object = object_at(site);

    return object && object->attachment && object != object_at(LOAD(allocator_code)) &&
           object != object_at((uintptr_t)is_programs_own);
}
