#include "profile_directory.h"

#include "process.h"
#include "settings.h"

static struct stat directory_status;

void set_profile_directory(int directory)
{
    directory_status = (struct stat){0};
    if (directory >= 0)
        status_at(directory, "", &directory_status);
}

bool is_profile_directory(int directory)
{
    return process.has_arena_file && is_open_file(directory, &directory_status);
}

int open_profile_directory(void)
{
    if (!process.has_arena_file || !settings.profile_path)
        return -ENOENT;
    int fd = open_at(AT_FDCWD, settings.profile_path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    if (fd < 0 || is_profile_directory(fd))
        return fd;
    close_file(fd);
    return -ENOENT;
}
