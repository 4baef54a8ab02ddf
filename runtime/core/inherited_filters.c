/* Each filter's instructions are written as 64-bit words in hexadecimal, and a comma ends it. One
   with no instruction allows nothing. */
#include "inherited_filters.h"

#include "environment.h"
#include "lib/base/guest.h"
#include "lib/base/text.h"

#include <string.h>
#include <sys/prctl.h>

#define VARIABLE "ARCTALLY_SECCOMP"

enum { STEP_DIGITS = 16 };

static const char *bequeathed;

void inherit_filters(void)
{
    static struct sock_filter code[BPF_MAXINSNS];
    static bool is_done;

    if (__atomic_exchange_n(&is_done, true, __ATOMIC_ACQ_REL))
        return;
    const char *text = variable(VARIABLE);
    if (!text)
        return;
    for (const char *end = NULL; (end = strchr(text, ',')); text = end + 1) {
        size_t length = min_of((size_t)(end - text) / STEP_DIGITS, BPF_MAXINSNS);
        for (size_t i = 0; i < length; i++) {
            char digits[STEP_DIGITS + 1] = "";
            uint64_t word = 0;
            read_hexadecimal(memcpy(digits, text + i * STEP_DIGITS, STEP_DIGITS), &word);
            memcpy(&code[i], &word, sizeof word);
        }
        guard_learn(code, length);
    }
    /* They may have been another thread's than the one that started this program. */
    if (SYSCALL(prctl, PR_GET_SECCOMP) != 0)
        bequeath_filters(false);
    else
        for (struct filter *filter = guard_newest(); filter; filter = filter->older)
            STORE(filter->state, FILTER_WITHDRAWN);
}

static void bequeath(const char *entry)
{
    export_variable(VARIABLE, entry);
    STORE(bequeathed, entry);
}

char *const *with_filters(char *const *environment)
{
    const char *entry = LOAD(bequeathed);

    if (!entry || (environment && !seems_readable((uintptr_t)environment)))
        return environment;
    const char *present = variable_in(environment, VARIABLE);
    char *const *copy = present && strcmp(present, entry + sizeof VARIABLE) == 0
                            ? NULL
                            : with_variable(environment, VARIABLE, entry);
    return copy ? copy : environment;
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
        bequeath(VARIABLE "=,");
        return;
    }

    char *next = (char *)memcpy(entry, VARIABLE "=", sizeof VARIABLE) + sizeof VARIABLE;
    for (const struct filter *filter = newest; filter; filter = filter->older) {
        if (LOAD(filter->state) == FILTER_WITHDRAWN)
            continue;
        for (size_t i = 0; i < filter->length; i++, next += STEP_DIGITS) {
            uint64_t word = 0;
            memcpy(&word, &filter->code[i], sizeof word);
            format_text(next, STEP_DIGITS + 1, "%016lx", word);
        }
        *next++ = ',';
    }
    bequeath(entry);
}
