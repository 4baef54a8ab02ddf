#include "inputs.h"

#include "lib/store/directory.h"
#include "memory.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PART_OF_PROFILE "a part of the profile "

struct input {
    uint64_t device, inode;
    char *name;
};

LASTING_TABLE(inputs, struct input, name);

static bool is_incomplete; /* memory ran out, so some input is not in the table */

static void note(int directory, const char *path, const char *name)
{
    struct stat status;

    if (fstatat(directory, path, &status, 0) != 0)
        return;
    char *copy = strdup(name);
    struct input *input =
        copy ? table_intern(&inputs, (uint64_t[]){status.st_dev, status.st_ino}) : NULL;
    if (!input) {
        is_incomplete = true;
        free(copy);
        return;
    }
    free(input->name);
    input->name = copy;
}

void note_input(const char *path)
{
    note(AT_FDCWD, path, path);
}

static bool is_read_from_profile(const char *name)
{
    return is_profile_file(name) && !has_suffix(name, "mon.out");
}

void note_input_profile(const char *path, int directory)
{
    struct zone scratch = {0};
    struct table names = LIST(&scratch, const char *);
    char part[sizeof PART_OF_PROFILE + PATH_MAX];

    format_text(part, sizeof part, PART_OF_PROFILE "%s", path);
    note(directory, ".", part);
    list_directory(directory, &names);
    EACH (const char *const, name, &names)
        if (is_read_from_profile(*name))
            note(directory, *name, part);
    zone_release(&scratch);
}

static const struct input *input_of(const struct stat *status)
{
    return table_find(&inputs, (uint64_t[]){status->st_dev, status->st_ino});
}

bool spares_inputs(const char *path, struct failure *failure)
{
    const struct input *input = NULL;
    struct stat status;

    if (is_incomplete)
        return fail(failure, "out of memory");
    if ((path ? stat(path, &status) : fstat(STDOUT_FILENO, &status)) == 0) {
        input = S_ISREG(status.st_mode) ? input_of(&status) : NULL;
    } else if (path && is_read_from_profile(base_name(path))) {
        char *folder = format_string("%.*s.", (int)(base_name(path) - path), path);
        input = stat(folder, &status) == 0 ? input_of(&status) : NULL;
        free(folder);
    }
    return !input || fail(failure, "%s: not writing there: it is also an input (%s)",
                          path ? path : "standard output", input->name);
}
