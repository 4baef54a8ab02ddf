#include "directory_source.h"

#include "lib/store/directory.h"
#include "lib/store/load.h"
#include "lib/store/run_state.h"
#include "old_syscalls.h"
#include "time_axis.h"
#include "tool/symbols/binary.h"
#include "tool/symbols/perf_map.h"
#include "tool/util/memory.h"
#include "warnings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { LOAD_ATTEMPTS = 100 };

const char empty_profile_advice[] =
    "the profile is empty: no instrumented program has run with it. Was the program compiled and "
    "linked with $(arctally flags)?";

static const char *what_file_is(const char *path)
{
    char start[sizeof FORMAT_MAGIC - 1] = "";
    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);
    bool is_short = size > 0 && lseek(fd, 0, SEEK_END) < (off_t)sizeof(struct file_prefix);

    close_file(fd);
    if (size == 0)
        return "the file is empty; a profile is a directory, such as " DEFAULT_PROFILE;
    if (memcmp(start, "gmon", 4) == 0)
        return "this is a gmon.out, which gprof reads; an arctally profile is a directory, such "
               "as " DEFAULT_PROFILE;
    if (is_short && memcmp(start, FORMAT_MAGIC, (size_t)size) == 0)
        return "the file is cut off (truncated) within its header";
    if (memcmp(start, FORMAT_MAGIC, sizeof start) == 0)
        return "this is one file of a profile; name the directory that holds it";
    return "not an arctally profile, which is a directory such as " DEFAULT_PROFILE;
}

/* `directory` is what opening `path` gave. */
static bool check_directory(int directory, const char *path, struct failure *failure)
{
    if (directory == -ENOENT)
        return fail(failure,
                    "%s: no such profile; run a program built with $(arctally flags) first, "
                    "or name a profile with -i",
                    path);
    if (directory == -ENOTDIR && access(path, F_OK) == 0)
        return fail(failure, "%s: %s", path, what_file_is(path));

    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    int result = directory < 0 ? directory : list_directory(directory, &names);
    bool is_profile = false;
    EACH (const char *const, name, &names)
        is_profile |= is_profile_file(*name) && !has_suffix(*name, "mon.out");
    zone_release(&zone);

    if (result)
        return fail(failure, "%s: cannot open: %s", path, error_text(result));
    if (names.count == 0)
        return fail(failure, "%s: %s", path, empty_profile_advice);
    return is_profile || fail(failure, "%s: not an arctally profile: it has no " HEADER_FILE, path);
}

static bool load(struct profile *profile, struct failure *failure)
{
    struct tally *tally = &profile->tally;
    int directory = open_at(AT_FDCWD, profile->path, O_RDONLY | O_DIRECTORY);

    tally->directory = directory;
    if (!check_directory(directory, profile->path, failure))
        return false;
    for (int attempt = 1;; attempt++) {
        struct failure fault = {0};
        profile_clear(profile);
        tally->directory = directory;
        tally->keeps_counts_by_thread = keeps_label(profile, LABEL_REGION | LABEL_THREAD);
        tally->epoch = profile_epoch(directory);
        bool ok = profile_load(tally, &fault) && read_old_syscalls(tally, &fault);
        if (ok && (tally->epoch == profile_epoch(directory) || attempt == LOAD_ATTEMPTS))
            return true;
        if (!ok && (!fault.is_transient || attempt == LOAD_ATTEMPTS))
            return fail(failure, "%s/%s", profile->path, fault.message);
    }
}

/* Direct calls bring their callee's name with them; samples and indirect calls don't. */
static bool *modules_needing_symbols(const struct tally *tally)
{
    bool *needed = allocate(tally->modules.count + 1, sizeof *needed);

    EACH (const struct total_frame, frame, &tally->frames)
        needed[place_module(frame->place)] = true;
    EACH (const struct total_arc, arc, &tally->arcs) {
        if (tally_description(tally, arc->target))
            continue;
        const struct module_site *site = tally_site(tally, arc->site);
        needed[place_module(arc->target)] |= !site || site->kind != SITE_IMPORT;
    }
    return needed;
}

static bool describe_from_file(struct tally_module *module, struct zone *zone,
                               struct failure *failure)
{
    struct binary binary;

    if (module->flags & MODULE_GENERATED) {
        module->description = perf_map_describe(module->path, &module->id, zone, failure);
        return module->description != NULL;
    }
    if (!binary_open(&binary, module->path, &module->id, failure))
        return false;
    module->description = binary_describe(&binary, true, zone);
    binary_close(&binary);
    return true;
}

static void name_plain_modules(struct profile *profile)
{
    struct tally *tally = &profile->tally;
    bool *needed = modules_needing_symbols(tally);
    struct failure failure;

    EACH (struct tally_module, module, &tally->modules) {
        if (module->description || (module->flags & MODULE_RUNTIME) ||
            !needed[table_index(&tally->modules, module) + 1])
            continue;
        if (!describe_from_file(module, &tally->zone, &failure))
            profile_warn(profile, "%s; its functions have no names", failure.message);
    }
    free(needed);
}

bool profile_is_empty(const struct profile *profile)
{
    const struct tally *tally = &profile->tally;
    const uint64_t *losses = tally->summary.losses;

    return !tally->summary.processes && !tally->unrecorded_error &&
           !tally_has_causes(tally, FRAME_OF_SYSCALL) && !losses[LOSS_UNTRACED] &&
           !losses[LOSS_TRACER];
}

static bool check_suits(const struct profile *profile, struct failure *failure)
{
    const struct profile_request *request = &profile->request;
    bool has_range = request->range.from || request->range.to;

    if (profile_is_empty(profile) && !request->allows_empty)
        return fail(failure, "%s: %s", profile->path, empty_profile_advice);
    if (has_range || (request->needed_labels & LABEL_SNAPSHOT))
        return fail(failure,
                    "%s: %s a log, which 'arctally snap' writes; this is a profile directory",
                    profile->path,
                    request->needed_labels & LABEL_SNAPSHOT ? "--by snapshot needs"
                                                            : "--from and --to need");
    return true;
}

bool read_directory(struct profile *profile, struct failure *failure)
{
    if (!load(profile, failure) || !check_suits(profile, failure) ||
        !apply_time_axis(profile, failure))
        return false;
    name_plain_modules(profile);
    if (!call_graph_build(&profile->graph, &profile->tally))
        return fail(failure, "%s: %s", profile->path, error_text(ENOMEM));
    warn_of_losses(profile);
    return true;
}
