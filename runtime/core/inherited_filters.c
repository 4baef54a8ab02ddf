/* Each filter's instructions are written as 64-bit words in hexadecimal, and a comma ends it. One
   with no instruction allows nothing. */
#include "inherited_filters.h"

#include "environment.h"
#include "lib/base/guest.h"
#include "lib/base/text.h"

#include <string.h>

#define VARIABLE "ARCTALLY_SECCOMP"

enum { STEP_DIGITS = 16 };

void inherit_filters(void)
{
    static struct sock_filter code[BPF_MAXINSNS];
    static bool is_done;

    if (__atomic_exchange_n(&is_done, true, __ATOMIC_ACQ_REL))
        return;
    const char *text = variable(VARIABLE);
    for (const char *end = NULL; text && (end = strchr(text, ',')); text = end + 1) {
        size_t length = min_of((size_t)(end - text) / STEP_DIGITS, BPF_MAXINSNS);
        for (size_t i = 0; i < length; i++) {
            char digits[STEP_DIGITS + 1] = "";
            uint64_t word = 0;
            read_hexadecimal(memcpy(digits, text + i * STEP_DIGITS, STEP_DIGITS), &word);
            memcpy(&code[i], &word, sizeof word);
        }
        STORE(guard_announce(code, length, FILTER_OF_PROCESS)->state, FILTER_IN_FORCE);
    }
}

static bool is_inherited(const struct filter *filter)
{
    return LOAD(filter->state) != FILTER_WITHDRAWN && filter->scope != FILTER_OF_CHILD;
}

void bequeath_filters(bool may_add)
{
    /* Well below what exec takes in one string. */
    enum { LONGEST = 96 << 10 };
    const struct filter *newest = guard_newest();
    size_t size = sizeof VARIABLE "=";

    if (!may_add && !variable(VARIABLE))
        return;
    for (const struct filter *filter = newest; filter; filter = filter->older)
        size += (size_t)filter->length * STEP_DIGITS + 1;
    char *entry = size <= LONGEST ? take_memory(size) : NULL;
    if (!entry) {
        export_variable(VARIABLE, VARIABLE "=,");
        return;
    }

    char *next = (char *)memcpy(entry, VARIABLE "=", sizeof VARIABLE) + sizeof VARIABLE;
    for (const struct filter *filter = newest; filter; filter = filter->older) {
        if (!is_inherited(filter))
            continue;
        for (size_t i = 0; i < filter->length; i++, next += STEP_DIGITS) {
            uint64_t word = 0;
            memcpy(&word, &filter->code[i], sizeof word);
            format_text(next, STEP_DIGITS + 1, "%016lx", word);
        }
        *next++ = ',';
    }
    export_variable(VARIABLE, entry);
}
