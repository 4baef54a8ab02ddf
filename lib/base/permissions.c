#include "permissions.h"

#include "system.h"
#include "zone.h"

#include <string.h>

enum { ACCESS_ACL, DEFAULT_ACL, ACL_KINDS };

static const char *const acl_names[ACL_KINDS] = {"system.posix_acl_access",
                                                 "system.posix_acl_default"};

struct permissions {
    struct zone zone;
    struct stat status;
    mode_t mode;
    bool is_unknown; /* an ACL could not be read */
    struct {
        void *data;
        size_t size;
    } acls[ACL_KINDS];
};

static bool means_no_acl(long result)
{
    return result == -ENODATA || result == -EOPNOTSUPP;
}

static long get_acl(int fd, const char *path, int kind, void *data, size_t size)
{
    return path ? SYSCALL(lgetxattr, path, acl_names[kind], data, size)
                : SYSCALL(fgetxattr, fd, acl_names[kind], data, size);
}

/* Of `path`, or of `fd` if that is NULL. */
static void read_acl(struct permissions *old, int fd, const char *path, int kind)
{
    long size = get_acl(fd, path, kind, NULL, 0);
    void *data = size > 0 ? zone_take(&old->zone, (size_t)size, 1) : NULL;

    if (data && get_acl(fd, path, kind, data, (size_t)size) == size) {
        old->acls[kind].data = data;
        old->acls[kind].size = (size_t)size;
    } else if (size != 0 && !means_no_acl(size)) {
        old->is_unknown = true;
    }
}

static void read_file(struct permissions *old, int directory, const char *name,
                      const struct stat *status)
{
    /* No call reads an attribute by a name that is relative to a descriptor. */
    int fd = directory == AT_FDCWD ? -1 : open_at(directory, name, O_RDONLY | O_NOFOLLOW);

    *old = (struct permissions){.status = *status, .mode = status->st_mode & ACCESSPERMS};
    read_acl(old, fd, directory == AT_FDCWD ? name : NULL, ACCESS_ACL);
    close_file(fd);
}

static int read_directory(struct permissions *old, int fd)
{
    *old = (struct permissions){0};
    int error = status_at(fd, "", &old->status);
    old->mode = (old->status.st_mode & ALLPERMS) | S_IRWXU;
    for (int kind = 0; !error && kind < ACL_KINDS; kind++)
        read_acl(old, fd, NULL, kind);
    return error;
}

static bool has_acl(const struct permissions *old)
{
    return old->is_unknown || old->acls[ACCESS_ACL].size || old->acls[DEFAULT_ACL].size;
}

static bool is_public(const struct permissions *old)
{
    mode_t bits = S_IRGRP | S_IROTH | (S_ISDIR(old->status.st_mode) ? S_IXGRP | S_IXOTH : 0);

    return !has_acl(old) && (old->mode & bits) == bits;
}

/* Whoever opens a file while it is still empty can read all that comes later. */
static mode_t first_mode(const struct permissions *old)
{
    return is_public(old) ? old->mode : old->mode & S_IRWXU;
}

static bool has_owners_and_mode(const struct stat *status, const struct permissions *old)
{
    return status->st_uid == old->status.st_uid && status->st_gid == old->status.st_gid &&
           (status->st_mode & ALLPERMS) == old->mode;
}

/* An ACL that comes from the parent's default goes, since the mode would give it effect. */
static bool set_acl(int fd, const struct permissions *old, int kind)
{
    if (old->acls[kind].size)
        return SYSCALL(fsetxattr, fd, acl_names[kind], old->acls[kind].data, old->acls[kind].size,
                       0) == 0;
    long result = SYSCALL(fremovexattr, fd, acl_names[kind]);
    return result == 0 || means_no_acl(result);
}

/* Under another group, people move between the group and the others, so each of the two gets only
   what both had. */
static mode_t for_another_group(mode_t mode)
{
    mode_t shared = mode & (mode >> 3) & S_IRWXO;

    return (mode & ~(mode_t)(S_ISGID | S_IRWXG | S_IRWXO)) | shared << 3 | shared;
}

/* Returns whether all was copied. The owner comes last, since only an owner may set the rest. */
static bool apply(int fd, const struct permissions *old)
{
    struct stat now;

    if (status_at(fd, "", &now) != 0)
        return false;
    if (is_public(old) && has_owners_and_mode(&now, old))
        return true;

    bool has_group =
        now.st_gid == old->status.st_gid || SYSCALL(fchown, fd, -1, old->status.st_gid) == 0;
    bool has_acls = !old->is_unknown && (has_group || !has_acl(old)) &&
                    set_acl(fd, old, ACCESS_ACL) &&
                    (!S_ISDIR(now.st_mode) || set_acl(fd, old, DEFAULT_ACL));
    mode_t mode = !has_acls ? first_mode(old) : old->mode;
    bool has_mode = SYSCALL(fchmod, fd, has_group ? mode : for_another_group(mode)) == 0;
    bool has_owner =
        now.st_uid == old->status.st_uid || SYSCALL(fchown, fd, old->status.st_uid, -1) == 0;
    return has_group && has_acls && has_mode && has_owner;
}

int create_file_like(int directory, const char *name, const char *old_name, const struct stat *old)
{
    struct permissions permissions;

    read_file(&permissions, directory, old_name, old);
    int fd = (int)SYSCALL(openat, directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC,
                          first_mode(&permissions));
    if (fd >= 0)
        apply(fd, &permissions);
    zone_release(&permissions.zone);
    return fd;
}

int create_directory_like(const char *path, int old, bool *is_alike)
{
    struct permissions permissions;

    int result = read_directory(&permissions, old);
    if (result == 0)
        result = (int)SYSCALL(mkdirat, AT_FDCWD, path, first_mode(&permissions));
    if (result == 0)
        result = open_at(AT_FDCWD, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    bool has_all = result >= 0 && apply(result, &permissions);
    if (is_alike)
        *is_alike = has_all;
    zone_release(&permissions.zone);
    return result;
}

void copy_permissions(int fd, const char *old_path)
{
    struct permissions permissions;
    struct stat old;

    if (status_at(AT_FDCWD, old_path, &old) != 0 || !S_ISREG(old.st_mode))
        return;
    read_file(&permissions, AT_FDCWD, old_path, &old);
    apply(fd, &permissions);
    zone_release(&permissions.zone);
}

static bool are_alike(const struct permissions *a, const struct permissions *b)
{
    size_t size = a->acls[ACCESS_ACL].size;

    return !a->is_unknown && !b->is_unknown && has_owners_and_mode(&a->status, b) &&
           size == b->acls[ACCESS_ACL].size &&
           (!size || memcmp(a->acls[ACCESS_ACL].data, b->acls[ACCESS_ACL].data, size) == 0);
}

bool keep_as_private_as(int fd, int model)
{
    struct permissions own;
    struct permissions wanted;

    int own_error = read_directory(&own, fd);
    bool is_private = read_directory(&wanted, model) == 0 && own_error == 0 &&
                      (is_public(&wanted) || are_alike(&own, &wanted) ||
                       ((own.status.st_uid == wanted.status.st_uid ||
                         own.status.st_uid == (uid_t)SYSCALL(geteuid, 0)) &&
                        SYSCALL(fchmod, fd, S_IRWXU) == 0));
    zone_release(&own.zone);
    zone_release(&wanted.zone);
    return is_private;
}
