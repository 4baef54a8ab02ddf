#include "syscall_cause.h"

#include <inttypes.h>
#include <stdio.h>

struct cause syscall_cause(char buffer[SYSCALL_NAME_SIZE], uint32_t number, bool is_32_bit,
                           const char *name)
{
    if (is_32_bit || !name[0]) {
        snprintf(buffer, SYSCALL_NAME_SIZE, "%" PRIu32 "%s", number, is_32_bit ? " (32-bit)" : "");
        name = buffer;
    }
    return (struct cause){.object = name, .is_syscall = true, .syscall_number = number};
}
