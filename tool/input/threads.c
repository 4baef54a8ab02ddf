#include "threads.h"

#include "tool/symbols/names.h"
#include "tool/symbols/patterns.h"
#include "tool/util/memory.h"

#include <inttypes.h>
#include <string.h>

bool has_several_hosts(const struct tally *tally)
{
    const char *first = "";

    EACH (const struct total_thread, thread, &tally->threads) {
        const char *host = tally_host(tally, thread);
        if (!first[0])
            first = host;
        else if (host[0] && strcmp(host, first) != 0)
            return true;
    }
    return false;
}

static const char *host_suffix(const struct tally *tally, const struct total_thread *thread,
                               bool with_host)
{
    return with_host && thread->host ? format_string(" on %s", tally_host(tally, thread)) : "";
}

const char *process_title(const struct tally *tally, const struct total_thread *thread,
                          bool with_host)
{
    const char *program = module_name(tally, make_place(thread->executable, 0));
    const char *host = host_suffix(tally, thread, with_host);

    if (thread->flags & THREAD_SEVERAL_PROCESSES)
        return format_string("%s (several processes added up%s)", program, host);
    return format_string("%s (pid %" PRIu32 "%s)", program, thread->pid, host);
}

const char *thread_title(const struct tally *tally, const struct total_thread *thread,
                         bool with_host)
{
    if (is_several_threads(thread))
        return format_string("several threads of %s", process_title(tally, thread, with_host));
    return format_string("%s (tid %" PRIu32 ", pid %" PRIu32 "%s)", thread->name, thread->tid,
                         thread->pid, host_suffix(tally, thread, with_host));
}

bool thread_matches(const struct total_thread *thread, const char *pattern)
{
    char id[16];
    snprintf(id, sizeof id, "%" PRIu32, thread->tid);
    return !is_several_threads(thread) &&
           (strcmp(id, pattern) == 0 || text_matches(thread->name, pattern));
}
