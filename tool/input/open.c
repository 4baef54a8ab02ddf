#include "open.h"

#include "directory_source.h"
#include "lib/base/system.h"
#include "log_file.h"
#include "log_source.h"

static bool read_source(struct profile *profile, struct failure *failure)
{
    struct stat status;

    if (stat(profile->path, &status) != 0 || !S_ISREG(status.st_mode))
        return read_directory(profile, failure);
    int fd = open_at(AT_FDCWD, profile->path, O_RDONLY);
    if (fd < 0)
        return fail(failure, "%s: cannot open: %s", profile->path, error_text(fd));
    bool ok = is_log_file(fd) ? read_log(profile, fd, failure) : read_directory(profile, failure);
    close_file(fd);
    return ok;
}

static bool check_selection(struct profile *profile, struct failure *failure)
{
    const struct selection *selection = profile->request.selection;

    if (!selection)
        return true;
    if (chooses_regions_or_ranks(selection) && !selection->has_met_any)
        return fail(
            failure,
            "%s: no such region or rank; 'arctally report --by region' and '--by rank' list them",
            profile->path);
    EACH (const struct thread_choice, choice, &selection->threads)
        if (!choice->was_met)
            return fail(failure, "%s: no thread '%s'; 'arctally report --by thread' lists them",
                        profile->path, choice->pattern);
    if (selection->threads.count && selection->has_met_sums)
        profile_warn(profile, "some threads were added up as they ended, and --thread leaves those "
                              "out; 'arctally report --by thread' shows their share");
    return true;
}

struct profile *profile_open(const char *path, struct profile_request request,
                             struct failure *failure)
{
    struct profile *profile = profile_new(path, request);

    if (request.selection)
        forget_what_was_met(request.selection);
    if (read_source(profile, failure) && check_selection(profile, failure))
        return profile;
    profile_close(profile);
    return NULL;
}
