#include "dump.h"

#include "lib/profile/classic.h"
#include "lib/profile/total.h"
#include "lib/store/directory.h"
#include "lib/store/locks.h"
#include "reading.h"
#include "runtime/core/process.h"
#include "runtime/core/profile_directory.h"
#include "runtime/core/settings.h"
#include "runtime/count/known_modules.h"

/* As in glibc and System V, these names are relative to the present directory. `has_gmon` stays
   false if the run's own gmon.out has to stand in. */
static int write_files_of_process(struct reading *reading, bool *has_gmon)
{
    uint32_t executable = reading_module(reading, object_id(process.executable));
    const struct tally_module *module = tally_module(&reading->tally, executable);
    char *path = reading->path;

    *has_gmon = !has_classic_files(module) || writes_its_own_gmon(module) ||
                (settings.gmon_prefix &&
                 format_text(path, PATH_MAX, "%s.%u", settings.gmon_prefix, process.pid) &&
                 classic_write(&reading->graph, executable, CLASSIC_GMON, AT_FDCWD, path) == 0);
    if (!has_classic_files(module) || !settings.mon_directory || !settings.mon_directory[0])
        return 0;
    if (!format_text(path, PATH_MAX, "%s/%u.%s", settings.mon_directory, process.pid,
                     base_name(program_invocation_name)))
        return -ENAMETOOLONG;
    return classic_write(&reading->graph, executable, CLASSIC_MON, AT_FDCWD, path);
}

/* A process writes gmon.out and mon.out only for the modules that it has loaded itself. */
static bool is_known_here(const struct tally_module *module)
{
    const struct known_module *known = known_modules();
    while (known && &known->description != module->description)
        known = known->next;
    return known != NULL;
}

int dump_classic_files(enum dump_occasion occasion)
{
    struct classic_plan plan = {
        settings.classic_path, {false, settings.mon_directory}, is_known_here};
    bool writes_run = settings.writes_classic_files || occasion != DUMP_AT_EXIT;
    bool writes_process = settings.gmon_prefix || settings.mon_directory;
    int directory = writes_run || writes_process ? open_profile_directory() : -1;
    int error = 0;

    /* A file that could be begun but not finished would stay behind under a temporary name. */
    if ((writes_run || writes_process) && !may_call(SYS_unlinkat)) {
        close_file(directory);
        return -EPERM;
    }
    if (writes_process) {
        bool has_gmon = false;
        struct reading *reading = reading_open(directory, READ_PROCESS);
        error = reading ? write_files_of_process(reading, &has_gmon) : -ENOMEM;
        plan.skips[CLASSIC_GMON] = has_gmon && settings.gmon_prefix;
        reading_close(reading);
    }
    /* A child that can't open the profile knows only a part of the run, and must not overwrite the
     * files for the whole. */
    if (writes_run && (directory >= 0 || process.number == 1)) {
        /* Reading and writing under one lock makes sure that the last files written hold the latest
         * counts. */
        bool locks = directory >= 0 && occasion != DUMP_IN_HANDLER;
        struct profile_lock lock = locks ? profile_lock(directory, LOCK_PATIENCE_MS)
                                         : (struct profile_lock){.error = -ENOLCK};
        struct reading *reading = reading_open(directory, READ_RUN);
        int result =
            reading ? classic_write_run(&reading->graph, &plan, &reading->failure) : -ENOMEM;
        error = error ? error : result;
        reading_close(reading);
        profile_unlock(lock);
    } else if (occasion != DUMP_AT_EXIT && !error) {
        error = directory;
    }
    close_file(directory);
    return error;
}

static int write_profile(struct tally *tally, int directory)
{
    struct file_prefix prefix = make_prefix(FILE_HEADER);
    struct table no_arenas = LIST(&tally->zone, uint64_t);

    tally->summary.losses[LOSS_SWITCHES]++;
    int error = total_write(tally, &no_arenas, directory, TOTAL_FILE);
    EACH (const struct tally_module, module, &tally->modules)
        if (!error && module->description)
            error = description_write(module->description, directory);
    return error ? error
                 : write_whole_file(&tally->zone, directory, HEADER_FILE,
                                    (struct bytes){&prefix, sizeof prefix});
}

int dump_snapshot(const char *path)
{
    int error = (int)SYSCALL(mkdirat, AT_FDCWD, path, 0777);
    if (error)
        return error;

    int from = open_profile_directory();
    int to = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    struct reading *reading = reading_open(from, READ_THREADS_OF_RUN);
    error = to < 0 ? to : reading ? write_profile(&reading->tally, to) : -ENOMEM;
    reading_close(reading);
    if (error) {
        profile_remove(to);
        SYSCALL(unlinkat, AT_FDCWD, path, AT_REMOVEDIR);
    }
    close_file(from);
    close_file(to);
    return error;
}
