/* What happens at a normal exit. The profile is whole without any of it. */
#include "lanes.h"
#include "modules.h"
#include "process.h"
#include "profile/arena_reader.h"
#include "profile/classic.h"
#include "profile/load.h"
#include "sampler.h"
#include "settings.h"
#include "threads.h"

#include <limits.h>

enum { LOCK_PATIENCE_MS = 5000, LOAD_ATTEMPTS = 8 };

int register_atexit(void (*function)(void *), void *argument, void *module) __asm__("__cxa_atexit");

/* Static, since exit may be called on a small stack. */
static struct tally tally;
static struct call_graph graph;
static struct failure failure;
static char path[PATH_MAX];

static uint32_t module_number(const struct module_id *id)
{
    const struct tally_module *module = table_find(&tally.modules, id);
    return module ? table_index(&tally.modules, module) + 1 : 0;
}

static void start_tally(int directory, bool is_for_this_process)
{
    tally_release(&tally);
    tally_init(&tally);
    tally.directory = directory;
    if (is_for_this_process) {
        tally.only_arena = arena->id;
        tally.only_process = process.number;
    }
    for (const struct known_module *known = known_modules(); known; known = known->next) {
        uint32_t number = tally_add_module(&tally, &known->description.info->id, "", 0);
        if (number)
            tally_module(&tally, number)->description = &known->description;
    }
}

/* Without the directory, this exec's own counts are the best that there is. */
static bool load(int directory, bool is_for_this_process)
{
    for (int attempt = 0; directory >= 0 && attempt < LOAD_ATTEMPTS; attempt++) {
        start_tally(directory, is_for_this_process);
        if (profile_load(&tally, &failure))
            return call_graph_build(&graph, &tally);
        if (!failure.is_transient)
            break;
    }
    start_tally(-1, is_for_this_process);
    struct bytes copy = arena_copy(&tally.region);
    return copy.data && arena_parse(&tally, copy, true, &failure) &&
           call_graph_build(&graph, &tally);
}

static void note_result(int error)
{
    if (error)
        note_loss(LOSS_CLASSIC_FILES, 1);
}

/* As in glibc and System V, these names are relative to the directory at exit. Returns false if the
   run's own gmon.out has to stand in. */
static bool write_files_of_process(int directory)
{
    bool has_gmon = false;

    if (!load(directory, true)) {
        note_result(-ENOMEM);
        return false;
    }
    uint32_t executable = module_number(object_id(process.executable));
    if (!has_classic_files(tally_module(&tally, executable)))
        return true;
    if (writes_its_own_gmon(tally_module(&tally, executable)))
        has_gmon = true;
    else if (settings.gmon_prefix)
        has_gmon = format_text(path, sizeof path, "%s.%u", settings.gmon_prefix, process.pid) &&
                   classic_write(&graph, executable, CLASSIC_GMON, AT_FDCWD, path) == 0;
    if (settings.mon_directory && settings.mon_directory[0]) {
        bool fits = format_text(path, sizeof path, "%s/%u.%s", settings.mon_directory, process.pid,
                                base_name(program_invocation_name));
        note_result(fits ? classic_write(&graph, executable, CLASSIC_MON, AT_FDCWD, path)
                         : -ENAMETOOLONG);
    }
    return has_gmon;
}

static void write_files_of_run(int directory, const bool wanted[CLASSIC_FORMATS])
{
    if (!load(directory, false)) {
        note_result(-ENOMEM);
        return;
    }
    uint32_t main = classic_main_module(&tally);
    for (int format = 0; main && settings.classic_path && format < CLASSIC_FORMATS; format++)
        if (wanted[format] && format_text(path, sizeof path, "%s/%s", settings.classic_path,
                                          classic_file_name(format)))
            note_result(classic_write(&graph, main, format, AT_FDCWD, path));

    /* Other processes write the pairs of the modules that only they have. */
    for (const struct known_module *known = known_modules(); known; known = known->next) {
        uint32_t number = module_number(&known->description.info->id);
        if (directory >= 0 && number != main && has_classic_files(tally_module(&tally, number)))
            note_result(classic_write_named_pair(&graph, number, directory));
    }
}

static void write_classic_files(void)
{
    bool wanted[CLASSIC_FORMATS] = {true, !settings.mon_directory};
    int directory = open_profile_directory();

    if (settings.gmon_prefix || settings.mon_directory)
        wanted[CLASSIC_GMON] = !write_files_of_process(directory) || !settings.gmon_prefix;
    /* A child that has lost its way to the profile knows only a part of the run. */
    if (settings.writes_classic_files && (directory >= 0 || process.number == 1)) {
        /* Whoever writes last has then read last. */
        int lock = directory >= 0 ? profile_lock(directory, LOCK_PATIENCE_MS) : -1;
        write_files_of_run(directory, wanted);
        profile_unlock(lock);
    }
    close_file(directory);
    tally_release(&tally);
}

static void finish(void *unused)
{
    (void)unused;
    if (SYSCALL(getpid, 0) != process.pid) /* a child of vfork or of a raw clone */
        return;

    struct arena_lane *lane = thread_lane();
    uint64_t mask = block_signals();
    if (lane)
        sampler_finish(lane);
    lanes_save_memory_counters();
    settings_refresh();
    write_classic_files();
    if (FETCH_ADD(arena->exited_processes, 1) + 1 == LOAD(arena->processes))
        arena_shrink();
    restore_signals(mask);
}

/* A handler that is registered while destructors run is called after the last of them. */
__attribute__((destructor)) static void schedule_finish(void)
{
    if (process.number && register_atexit(finish, NULL, NULL) != 0)
        finish(NULL);
}
