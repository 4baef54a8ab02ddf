#include "process_choice.h"

#include "tool/util/capture.h"
#include "tool/util/memory.h"

#include <fts.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define MEMBERS_FILE "cgroup.procs"

char *cgroup_folder(const char *name)
{
    static const char *const roots[] = {"", "/sys/fs/cgroup/", "/sys/fs/cgroup/unified/",
                                        "/sys/fs/cgroup/systemd/"};

    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        char *members = format_string("%s%s/" MEMBERS_FILE, roots[i], name);
        bool is_there = access(members, R_OK) == 0;
        free(members);
        if (is_there)
            return format_string("%s%s", roots[i], name);
    }
    return NULL;
}

struct table cgroup_members(const char *folder, struct zone *zone)
{
    struct table pids = LIST(zone, uint64_t);
    FTS *walk = fts_open((char *[]){(char *)folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR | FTS_NOSTAT, NULL);

    for (const FTSENT *entry = NULL; walk && (entry = fts_read(walk));) {
        char *text = strcmp(entry->fts_name, MEMBERS_FILE) == 0 ? file_text(entry->fts_path) : NULL;
        /* A process of another PID namespace is listed as 0. */
        for (char *at = text; at && *at >= '0' && *at <= '9'; at += *at == '\n') {
            uint64_t pid = strtoull(at, &at, 10);
            if (pid)
                add_record(&pids, &pid);
        }
        free(text);
    }
    if (walk)
        fts_close(walk);
    return pids;
}
