#include "left_out.h"

#include "tool/util/capture.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"

#include <stdlib.h>
#include <string.h>

/* A new process's obstacle is often a passing one. */
static bool is_due(const struct roster *roster, const struct member *member)
{
    bool is_lasting = member->survey.modules.count &&
                      roster->outlook.now_ns - member->first_seen_ns > 2 * NS_PER_SECOND;

    return !member->was_reported && member->obstacle.message[0] &&
           (member->phase == MEMBER_REFUSED ||
            (member->phase == MEMBER_WAITING && (member->is_initial || is_lasting) &&
             live_thread(member->remote.pid)));
}

static void write_member(FILE *out, const struct member *member)
{
    char name[64];

    fprintf(out, "%d", member->remote.pid);
    if (read_proc_file(member->remote.pid, "comm", name, sizeof name) >= 0)
        fprintf(out, " (%.*s)", (int)strcspn(name, "\n"), name);
}

static void report_alike(struct roster *roster, const struct member *first)
{
    struct text_stream names;
    FILE *out = text_begin(&names);

    EACH (member_pointer, member, &roster->members)
        if (is_due(roster, *member) && (*member)->phase == first->phase &&
            strcmp((*member)->obstacle.message, first->obstacle.message) == 0) {
            fputs(*member == first ? "" : ", ", out);
            write_member(out, *member);
            (*member)->was_reported = true;
        }
    print_message("%s %s: %s",
                  first->phase == MEMBER_REFUSED ? "time but no calls for" : "left out",
                  text_end(&names), first->obstacle.message);
    free(names.bytes);
}

void report_left_out(struct roster *roster)
{
    EACH (member_pointer, member, &roster->members)
        if (is_due(roster, *member))
            report_alike(roster, *member);
}

bool explain_failure(struct roster *roster, struct failure *failure)
{
    const struct member *first = *(member_pointer *)roster->members.records;

    if (is_one_process(&roster->outlook.subjects.selection))
        return fail(failure, "process %d cannot be woken: %s", first->remote.pid,
                    first->was_asked_to_sleep ? "another command has put it to sleep"
                                              : first->obstacle.message);
    report_left_out(roster);
    return fail(failure, "none of the processes can be woken");
}
