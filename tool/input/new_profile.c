#include "new_profile.h"

#include "lib/base/permissions.h"
#include "lib/profile/total.h"
#include "lib/store/directory.h"
#include "lib/store/run_state.h"
#include "source_lines.h"
#include "tool/util/memory.h"
#include "tool/util/message.h"
#include "tool/util/replacement.h"
#include "tool/util/words.h"

#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

static bool check_replaceable(int directory, const char *path, const struct table *names,
                              struct failure *failure)
{
    struct stat status;

    if (names->count && status_at(directory, HEADER_FILE, &status) != 0)
        return fail(failure, "%s: it exists and is not a profile, so it is left alone", path);
    EACH (const char *const, name, names)
        if (!is_profile_file(*name) ||
            (status_at(directory, *name, &status) == 0 && !S_ISREG(status.st_mode)))
            return fail(failure,
                        "%s: it holds %s, which is no part of a profile, so it is left alone", path,
                        *name);
    return true;
}

/* A run holds a shared lock on the header. The exclusive lock taken here keeps new runs out until
   the command exits. */
static bool keep_runs_out(int directory, const char *path, struct failure *failure)
{
    int header = open_at(directory, HEADER_FILE, O_RDWR | O_NOFOLLOW);

    if (header < 0)
        return fail(failure, "%s: cannot replace it: %s", path, error_text(header));
    if (lock_file(header, LOCK_EX, 0) == -EWOULDBLOCK || has_live_arena(directory))
        return fail(failure,
                    "%s: cannot replace it: a running program or another merge is using it", path);
    return true;
}

bool new_profile_claim(struct new_profile *target, const char *path, struct failure *failure)
{
    path = without_trailing_slashes(path);
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

    *target = (struct new_profile){path, -1, false};
    if (directory == -ENOENT)
        return true;
    if (directory == -ENOTDIR || directory == -ELOOP)
        return fail(failure, "%s: a file or a symbolic link is in the way, and is left alone",
                    path);

    struct zone zone = {0};
    struct table names = LIST(&zone, const char *);
    int result = directory < 0 ? directory : list_directory(directory, &names);
    bool ok = result ? fail(failure, "%s: cannot open: %s", path, error_text(result))
                     : check_replaceable(directory, path, &names, failure) &&
                           (!names.count || keep_runs_out(directory, path, failure));
    if (ok)
        *target = (struct new_profile){path, directory, names.count > 0};
    else
        close_file(directory);
    zone_release(&zone);
    return ok;
}

static int fill(int directory, struct profile *contents, const struct table *marks)
{
    struct zone *zone = &contents->tally.zone;
    struct file_prefix header = make_prefix(FILE_HEADER);

    int error = total_write(&contents->tally, &LIST(zone, uint64_t), directory, TOTAL_FILE);
    if (!error)
        error = profile_store_findings(contents, directory);
    EACH (const char *const, mark, marks)
        if (!error)
            error = write_whole_file(zone, directory, *mark, (struct bytes){"", 0});
    return error ? error
                 : write_whole_file(zone, directory, HEADER_FILE,
                                    (struct bytes){&header, sizeof header});
}

static void remove_profile(struct zone *zone, const char *path)
{
    struct table names = LIST(zone, const char *);
    int directory = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);

    if (directory >= 0 && list_directory(directory, &names) == 0)
        EACH (const char *const, name, &names)
            if (is_profile_file(*name))
                unlinkat(directory, *name, 0);
    close_file(directory);
    if (rmdir(path) != 0 && errno != ENOENT)
        print_message("warning: %s: cannot remove: %s", path, strerror(errno));
}

static int create_draft(const struct new_profile *target, const char *path)
{
    if (target->replaced >= 0)
        return create_directory_like(path, target->replaced, NULL);
    if (mkdir(path, 0777) != 0)
        return -errno;
    return open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
}

static int write_draft(const struct new_profile *target, const struct replacement *replacement,
                       struct profile *contents, const struct table *marks)
{
    struct zone scratch = {0};

    int directory = create_draft(target, replacement->draft);
    int result = directory < 0 ? directory : fill(directory, contents, marks);
    if (!result && !(target->has_profile ? replacement_exchange : replacement_commit)(replacement))
        result = -errno;
    close_file(directory);
    remove_profile(&scratch, replacement->draft);
    zone_release(&scratch);
    return result;
}

bool new_profile_write(const struct new_profile *target, struct profile *contents,
                       const struct table *marks, struct failure *failure)
{
    struct replacement replacement;
    sigset_t all;
    sigset_t before;

    replacement_begin(&replacement, target->path);
    sigfillset(&all); /* so that an interrupt leaves no temporary directory */
    sigdelset(&all, SIGALRM);
    sigprocmask(SIG_BLOCK, &all, &before);
    int result = write_draft(target, &replacement, contents, marks);
    replacement_end(&replacement);
    sigprocmask(SIG_SETMASK, &before, NULL);
    if (result == -EINVAL && target->has_profile)
        return fail(failure, "%s: this file system can't replace it in one step; choose a new name",
                    target->path);
    return !result || fail(failure, "%s: cannot write: %s", target->path, error_text(result));
}
