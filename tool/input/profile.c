#include "profile.h"

#include "lib/store/directory.h"
#include "lib/store/load.h"
#include "lib/store/run_state.h"
#include "log_view.h"
#include "regions.h"
#include "syscall_set.h"
#include "tool/symbols/binary.h"
#include "tool/util/inputs.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/progress.h"
#include "warnings.h"

#include <string.h>
#include <unistd.h>

enum { LOAD_ATTEMPTS = 100 };

const char empty_profile_advice[] =
    "the profile is empty: no instrumented program has run with it. Was the program compiled and "
    "linked with $(arctally flags)?";

static noreturn void refuse_file(const char *path)
{
    char start[sizeof FORMAT_MAGIC - 1] = "";
    int fd = open_at(AT_FDCWD, path, O_RDONLY);
    ssize_t size = fd < 0 ? -1 : read(fd, start, sizeof start);

    if (size == 0)
        die("%s: the file is empty; a profile is a directory, such as " DEFAULT_PROFILE, path);
    if (memcmp(start, "gmon", 4) == 0)
        die("%s: this is a gmon.out, which gprof reads; an arctally profile is a directory, such "
            "as " DEFAULT_PROFILE,
            path);
    if (is_log_file(fd))
        die("%s: this is a snapshot log, which only report, diff and 'export --format html' read; "
            "this needs a profile directory",
            path);
    if (size > 0 && memcmp(start, FORMAT_MAGIC, (size_t)size) == 0 &&
        lseek(fd, 0, SEEK_END) < (off_t)sizeof(struct file_prefix))
        die("%s: the file is cut off (truncated) within its header", path);
    if (memcmp(start, FORMAT_MAGIC, sizeof start) == 0)
        die("%s: this is one file of a profile; name the directory that holds it", path);
    die("%s: not an arctally profile, which is a directory such as " DEFAULT_PROFILE, path);
}

static int open_directory(const char *path)
{
    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);

    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY);
    if (directory == -ENOENT)
        die("%s: no such profile; run a program built with $(arctally flags) first, or name a "
            "profile with -i",
            path);
    if (directory == -ENOTDIR && access(path, F_OK) == 0)
        refuse_file(path);
    int error = directory < 0 ? directory : list_directory(directory, &names);
    if (error)
        die("%s: cannot open: %s", path, error_text(error));
    if (names.count == 0)
        die("%s: %s", path, empty_profile_advice);

    bool is_profile = false;
    EACH (const char *const, name, &names)
        is_profile |= is_profile_file(*name) && !has_suffix(*name, "mon.out");
    if (!is_profile)
        die("%s: not an arctally profile: it has no " HEADER_FILE, path);
    zone_release(&zone);
    return directory;
}

static void load(struct profile *profile, unsigned options)
{
    struct tally *tally = &profile->tally;
    struct failure failure;
    int directory = open_directory(profile->path);

    for (int attempt = 1;; attempt++) {
        tally_init(tally);
        tally->directory = directory;
        tally->thread_limit = options & KEEP_THREADS ? SIZE_MAX : 0;
        tally->wants = chooses_labels() ? is_label_chosen : NULL;
        tally->epoch = profile_epoch(directory);
        bool ok = profile_load(tally, &failure);
        if (ok && (tally->epoch == profile_epoch(directory) || attempt == LOAD_ATTEMPTS))
            return;
        if (!ok && (!failure.is_transient || attempt == LOAD_ATTEMPTS))
            die("%s/%s", profile->path, failure.message);
        tally_release(tally);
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
        const struct module_site *site =
            site_at(tally_description(tally, arc->site), place_address(arc->site));
        needed[place_module(arc->target)] |= !site || site->kind != SITE_IMPORT;
    }
    return needed;
}

static void name_plain_modules(struct profile *profile)
{
    struct tally *tally = &profile->tally;
    const bool *needed = modules_needing_symbols(tally);
    struct failure failure;
    struct binary binary;

    EACH (struct tally_module, module, &tally->modules) {
        if (module->description || (module->flags & MODULE_RUNTIME) ||
            !needed[table_index(&tally->modules, module) + 1])
            continue;
        if (binary_open(&binary, module->path, &module->id, &failure)) {
            module->description = binary_describe(&binary, true, &tally->zone);
            binary_close(&binary);
        } else {
            profile_warn(profile,
                         format_string("%s; its functions have no names", failure.message));
        }
    }
}

bool profile_is_empty(const struct profile *profile)
{
    return profile->tally.summary.processes == 0 && !profile->tally.unrecorded_error &&
           !has_syscall_files(profile->tally.directory);
}

static bool open_as_log(struct profile *profile)
{
    struct stat status;

    if (stat(profile->path, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    int fd = open_at(AT_FDCWD, profile->path, O_RDONLY);
    if (fd < 0)
        die("%s: cannot open: %s", profile->path, error_text(fd));
    if (!is_log_file(fd)) {
        close_file(fd);
        return false;
    }
    note_input(profile->path);
    tally_init(&profile->tally);
    profile->warnings = LIST(&profile->tally.zone, const char *);
    log_view_open(profile, fd);
    return true;
}

struct profile *profile_open(const char *path, unsigned options)
{
    struct profile *profile = allocate(1, sizeof *profile);

    profile->path = path;
    bool is_log = (options & ALLOW_LOG) && open_as_log(profile);
    if (is_log && chooses_labels())
        die("%s: a snapshot log has no regions or ranks to choose from", path);
    if (is_log)
        return profile;
    progress_step("reading the profile");
    load(profile, options);
    note_input_profile(path, profile->tally.directory);
    EACH (const struct tally_module, module, &profile->tally.modules)
        note_input(module->path);
    if (profile_is_empty(profile) && !(options & ALLOW_EMPTY))
        die("%s: %s", path, empty_profile_advice);
    if (chooses_labels() && profile->tally.threads.count == 0)
        die("%s: no such region or rank; 'arctally report --by region' and '--by rank' list them",
            path);
    profile->warnings = LIST(&profile->tally.zone, const char *);
    progress_step("naming functions");
    name_plain_modules(profile);
    if (!call_graph_build(&profile->graph, &profile->tally))
        checked(NULL);
    warn_of_losses(profile);
    return profile;
}

void profile_warn(struct profile *profile, const char *warning)
{
    checked(table_append(&profile->warnings, &warning, 1));
}

void print_warnings(const struct profile *profile)
{
    EACH (const char *const, warning, &profile->warnings)
        print_message("warning: %s", *warning);
}

void print_named_warnings(const struct profile *profile)
{
    EACH (const char *const, warning, &profile->warnings)
        print_message("warning: %s: %s", profile->path, *warning);
}

int profile_store_names(const struct profile *profile, int directory)
{
    int error = 0;

    EACH (const struct tally_module, module, &profile->tally.modules)
        if (!error && module->description)
            error = description_store(module->description, directory);
    return error;
}
