#include "request.h"

#include "lib/store/arena_file.h"
#include "lib/store/directory.h"
#include "lib/store/liveness.h"
#include "lib/store/run_state.h"
#include "sandbox.h"
#include "tool/util/installation.h"
#include "tool/util/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

/* A loader that is run as the command takes the executable's place in the auxiliary vector. */
static uint64_t loader_of(const struct remote *remote)
{
    uint64_t base = remote_auxiliary(remote, AT_BASE);
    uint64_t start = base ? base : remote_auxiliary(remote, AT_PHDR) - sizeof(Elf64_Ehdr);
    Elf64_Ehdr header;

    return remote_read(remote, start, &header, sizeof header) &&
                   memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_type == ET_DYN
               ? start
               : 0;
}

/* A serial of 0 says that there has never been a request. */
static bool post(const struct member *member, bool is_for_sleep)
{
    const struct remote *remote = &member->remote;
    const struct summons *summons = summons_of(member);

    return summons && SUMMONS_SET(remote, member->summons, loader, loader_of(remote)) &&
           SUMMONS_SET(remote, member->summons, is_for_sleep, is_for_sleep) &&
           SUMMONS_SET(remote, member->summons, serial, summons->answered % UINT8_MAX + 1);
}

bool request_sleep(const struct member *member)
{
    return post(member, true);
}

static bool sees(const struct member *member, const char *path, struct stat *status)
{
    char *inside = format_string("/proc/%d/root%s", live_thread(member->remote.pid), path);
    bool is_there = stat(inside, status) == 0;

    free(inside);
    return is_there;
}

/* The first entry with a name holds, and one that does not fit is left out. A set-ID program's
   environment is its caller's, who has no say. */
static void write_environment(const struct member *member, struct wish *wish)
{
    enum { LONGEST_ENTRY = 256 };
    static char entries[256 << 10];
    ssize_t size =
        remote_auxiliary(&member->remote, AT_SECURE)
            ? 0
            : read_proc_file(live_thread(member->remote.pid), "environ", entries, sizeof entries);
    size_t used = 0;

    if (member->recording->rate)
        used += (size_t)sprintf(wish->environment, "ARCTALLY_RATE=%u", member->recording->rate) + 1;
    if (member->recording->counts_heap)
        used += (size_t)sprintf(wish->environment + used, "ARCTALLY_HEAP=on") + 1;
    for (const char *entry = entries; entry - entries < size; entry += strlen(entry) + 1) {
        size_t length = strlen(entry);
        if (length && length < LONGEST_ENTRY && used + length + 1 < sizeof wish->environment)
            used = (size_t)(stpcpy(wish->environment + used, entry) + 1 - wish->environment);
    }
}

bool request_waking(struct member *member, const struct filter_set *filters)
{
    static struct wish wish;
    struct filter_census census = count_filters(member->remote.pid);
    struct stat seen;

    read_status(live_thread(member->remote.pid), &member->status);
    wish = (struct wish){.pid = (uint32_t)member->status.own_pid,
                         .starts_off = run_state(member->recording->directory) == SWITCH_OFF,
                         .doubts_threads = census.filtered && census.threads > 1,
                         .are_threads_alike = census.are_alike};
    if (member->recording->path && strlen(member->recording->path) < sizeof wish.directory &&
        member->status.user == geteuid() && sees(member, member->recording->path, &seen) &&
        is_open_file(member->recording->directory, &seen)) {
        strcpy(wish.directory, member->recording->path); // NOLINT(*.strcpy): it fits
        wish.device = seen.st_dev;
        wish.inode = seen.st_ino;
        wish.passes_directory = !census.filtered && sees(member, installed_runtime_path(), &seen);
    }
    write_environment(member, &wish);
    member->has_doubtful_threads = wish.doubts_threads;

    size_t steps = 0;
    for (size_t i = 0; i < filters->count; i++)
        steps += filters->lengths[i];
    free(member->filters);
    member->filters = steps ? memcpy(allocate(1, sizeof *filters), filters, sizeof *filters) : NULL;
    return remote_write(&member->remote, member->summons + offsetof(struct summons, wish), &wish,
                        sizeof wish) &&
           remote_write(&member->remote, member->summons + offsetof(struct summons, filters),
                        filters,
                        offsetof(struct filter_set, steps) + steps * sizeof *filters->steps) &&
           post(member, false);
}

/* Once the first thread has ended, only a descriptor for another will do. */
static int take_socket(pid_t pid, int socket)
{
    enum { PIDFD_OF_THREAD = O_EXCL };
    pid_t tid = live_thread(pid);
    int process = (int)SYSCALL(pidfd_open, tid, tid == pid ? 0 : PIDFD_OF_THREAD);
    int taken = process < 0 ? process : (int)SYSCALL(pidfd_getfd, process, socket, 0);
    struct ucred maker = {0};

    close_file(process);
    /* The process could name a connection to anyone. */
    if (taken < 0 ||
        (getsockopt(taken, SOL_SOCKET, SO_PEERCRED, &maker, &(socklen_t){sizeof maker}) == 0 &&
         maker.pid == pid))
        return taken;
    close_file(taken);
    return -ENOTSOCK;
}

static int send_file(int socket, int file)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof file)] = "";
    struct cmsghdr *part = (void *)control;
    struct msghdr message = {.msg_iov = &(struct iovec){&(char){0}, 1},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};

    *part = (struct cmsghdr){CMSG_LEN(sizeof file), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(part), &file, sizeof file);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 ? -errno : 0;
}

void give_file(struct member *member, int socket)
{
    if (member->given_file[0] || member->giving_error)
        return;
    int taken = take_socket(member->remote.pid, socket);
    int file =
        taken < 0 ? taken : arena_offer_file(member->recording->directory, member->given_file);

    member->giving_error = file < 0 ? file : send_file(taken, file);
    if (member->giving_error)
        SUMMONS_SET(&member->remote, member->summons, socket, 0);
    close_file(file);
    close_file(taken);
}

void settle_given_file(struct member *member, bool is_used)
{
    int directory = member->recording->directory;
    int fd = is_used && member->given_file[0] ? open_at(directory, member->given_file, O_RDWR) : -1;
    struct arena_header header;
    char name[ARENA_NAME_SIZE];

    if (fd >= 0 && read_exactly(fd, &header, sizeof header, 0) == 0) {
        /* The process could not try its own lock, and may have no /proc to say where it runs. */
        struct arena_home home = own_home(fd);
        home.first_pid = header.home.first_pid;
        home.pid_namespace = header.home.pid_namespace;
        home.flags |= is_locked(directory, member->given_file) ? HOME_KEEPS_LOCK : 0;
        SYSCALL(pwrite64, fd, &home, sizeof home, offsetof(struct arena_header, home));
        arena_file_name(header.id, name);
        SYSCALL(renameat2, directory, member->given_file, directory, name, RENAME_NOREPLACE);
    }
    close_file(fd);
    if (member->given_file[0])
        unlinkat(directory, member->given_file, 0);
    member->given_file[0] = '\0';
}
