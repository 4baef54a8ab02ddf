#include "blocked_thread.h"

#include "lib/base/system.h"

#include <stdlib.h>

bool parse_blocked_call(char *text, struct blocked_call *call)
{
    if (text[0] == 'r')
        return false;
    call->number = strtol(text, &text, 10);
    for (size_t i = 0; call->number >= 0 && i < COUNT_OF(call->arguments); i++)
        call->arguments[i] = strtoull(text, &text, 16);
    call->stack_pointer = strtoull(text, &text, 16);
    call->program_counter = strtoull(text, &text, 16);
    return call->program_counter != 0;
}
