#include "attaching.h"

#include "lib/profile/classic.h"
#include "lib/store/load.h"
#include "opening.h"
#include "tool/input/directory_source.h"
#include "tool/input/source_lines.h"
#include "tool/record/tracee.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct options {
    struct process_choice selection;
};

/* A thread's ID stands for its process. */
static void add_pids(const struct setting *setting)
{
    struct process_choice *selection = setting->member;

    for (char *list = setting->value, *word; (word = strsep(&list, ", "));) {
        pid_t *pids =
            checked(reallocarray((void *)selection->pids, selection->pid_count + 1, sizeof *pids));
        pids[selection->pid_count++] = tracee_process(parse_process_id(setting->state, word));
        selection->pids = pids;
    }
}

static void set_cgroup(const struct setting *setting)
{
    const char *folder = setting->value[0] ? cgroup_folder(setting->value) : NULL;

    if (!folder)
        die("%s: no such cgroup; /proc/PID/cgroup names that of a process", setting->value);
    *(const char **)setting->member = folder;
}

static void finish_selection(void *data, const struct argp_state *state)
{
    struct process_choice *selection = data;

    if (selection->takes_descendants && !selection->pid_count)
        argp_error(state, "--tree needs --pid");
    if (selection->takes_all && (selection->pid_count || selection->cgroup))
        argp_error(state, "--all leaves nothing for --pid or --cgroup to add");
    selection->command = getpid();
}

static const struct option_rule rules[] = {
    {"pid", 'p', "PID[,PID...]",
     "Wake these dormant processes, and put them back to sleep at the end",
     SETS_BY(add_pids, selection)},
    {"tree", 0, NULL, "With --pid: their descendants too", SETS(selection.takes_descendants)},
    {"cgroup", 0, "PATH", "Likewise all of a service or a container",
     SETS_BY(set_cgroup, selection.cgroup)},
    {"all", 0, NULL, "Likewise all that you may wake", SETS(selection.takes_all)},
    {0},
};

const struct syntax processes_syntax = {.rules = rules, .finish = finish_selection};

bool wants_classic_files(void)
{
    const char *classic = getenv("ARCTALLY_CLASSIC");
    return !classic || strcmp(classic, "off") != 0;
}

static void write_classic_files(const struct profile *profile, const char *folder)
{
    /* These variables have had each process write its own. */
    struct classic_plan plan = {folder, {getenv("GMON_OUT_PREFIX"), getenv("PROFDIR")}, NULL};
    struct failure failure;

    if (classic_write_run(&profile->graph, &plan, &failure) != 0)
        print_message("warning: %s", failure.message);
}

void complete_profile(const char *path, const char *classic_folder)
{
    struct profile *profile = open_or_die(
        path, NULL, (struct profile_request){.needs = NEEDS_DIRECTORY, .allows_empty = true});
    int directory = profile->tally.directory;

    if (profile_is_empty(profile))
        die("warning: %s: %s", path, empty_profile_advice);
    progress_step("finding lines and inlined functions");
    profile_find_all_sources(profile);
    int error = profile_store_findings(profile, directory);
    if (error)
        print_message("warning: %s: cannot store names and lines: %s", path, error_text(error));
    if (classic_folder)
        write_classic_files(profile, classic_folder);
    profile_compact(directory);
    print_warnings(profile);
    if (isatty(STDERR_FILENO)) {
        bool is_default = strcmp(path, DEFAULT_PROFILE) == 0;
        print_message("wrote %s; 'arctally report%s%s%s' shows it", path,
                      tally_has_causes(&profile->tally, FRAME_OF_WAIT) ? " --wall"
                      : profile->tally.summary.losses[LOSS_WITH_HEAP]  ? " --heap"
                                                                       : "",
                      is_default ? "" : " -i ", is_default ? "" : path);
    }
}
