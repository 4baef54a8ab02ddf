#include "descriptors.h"

#include "lib/base/hash.h"
#include "tool/util/memory.h"

#include <arpa/inet.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/unix_diag.h>
#include <stdlib.h>
#include <sys/xattr.h>
#include <unistd.h>

#define PEER_MARK " (peer "

enum { MOST_KNOWN = 4096, MOST_PEERS = 64, PEER_DESCRIPTORS = 32, PATH_SIZE = 64 };

/* A pipe or a socket, as one process sees it. */
struct known {
    uint64_t key;
    const char *name;
    uint64_t first_ns;
    uint64_t due_ns; /* when to name it again, or 0 */
};

static bool read_link(pid_t tid, int fd, char target[PATH_MAX])
{
    char path[PATH_SIZE];

    snprintf(path, sizeof path, "/proc/%d/fd/%d", tid, fd);
    ssize_t length = readlink(path, target, PATH_MAX - 1);
    target[length < 0 ? 0 : length] = '\0';
    return length > 0;
}

/* Another observed process that has the descriptor `link` open, or "". */
static const char *program_with(const struct subjects *subjects, const struct process *own,
                                const char *link, struct zone *zone)
{
    char target[PATH_MAX];
    unsigned tried = 0;

    /* The newest comes first: a shell has its children's pipes only for a moment. */
    for (uint32_t i = subjects->threads.count; i-- > 0 && tried < MOST_PEERS;) {
        struct thread *thread = ((struct listed *)table_at(&subjects->threads, i))->thread;
        if (thread->process == own || thread->tid != thread->process->pid)
            continue;
        tried++;
        for (int fd = 0; fd < PEER_DESCRIPTORS; fd++)
            if (read_link(thread->tid, fd, target) && strcmp(target, link) == 0 &&
                read_thread_file(thread, NAME_FILE, target, sizeof target))
                return format_in(zone, PEER_MARK "%.*s)", (int)strcspn(target, "\n"), target);
    }
    return "";
}

/* The kernel writes an address as words in hexadecimal, and then the port. */
static const char *internet_address(const char *field, struct zone *zone)
{
    uint32_t words[4] = {0};
    size_t count = min_of(strcspn(field, ":") / 8, COUNT_OF(words));
    char text[INET6_ADDRSTRLEN] = "", digits[9] = "";

    for (size_t i = 0; i < count; i++)
        words[i] = (uint32_t)strtoul(memcpy(digits, field + 8 * i, 8), NULL, 16);
    inet_ntop(count > 1 ? AF_INET6 : AF_INET, words, text, sizeof text);
    return format_in(zone, count > 1 ? "[%s]:%lu" : "%s:%lu", text,
                     strtoul(field + 8 * count + (field[8 * count] != 0), NULL, 16));
}

static const char *internet_socket(pid_t tid, const char *protocol, uint64_t inode,
                                   struct zone *zone)
{
    bool is_tcp = has_prefix(protocol, "TCP");
    FILE *table = fopen(format_in(zone, "/proc/%d/net/%s%s", tid, is_tcp ? "tcp" : "udp",
                                  has_suffix(protocol, "v6") ? "6" : ""),
                        "re");
    char line[512], local[64], remote[64], number[32];
    const char *name = NULL;

    while (table && !name && fgets(line, sizeof line, table))
        if (sscanf(line, "%*s %63s %63s %*s %*s %*s %*s %*s %*s %31s", local, remote, number) ==
                3 &&
            strtoull(number, NULL, 10) == inode)
            name = format_in(zone, "%s socket %s %s", is_tcp ? "TCP" : "UDP",
                             has_suffix(remote, ":0000") ? "on" : "to",
                             internet_address(has_suffix(remote, ":0000") ? local : remote, zone));
    if (table)
        fclose(table);
    return name;
}

/* Returns its path or NULL, and sets `peer` to the inode at its other end. */
static const char *ask_about_unix_socket(uint32_t inode, uint32_t *peer, struct zone *zone)
{
    struct {
        struct nlmsghdr head;
        struct unix_diag_req body;
    } request = {{.nlmsg_len = sizeof request,
                  .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                  .nlmsg_flags = NLM_F_REQUEST},
                 {.sdiag_family = AF_UNIX,
                  .udiag_states = ~0U,
                  .udiag_ino = inode,
                  .udiag_show = UDIAG_SHOW_NAME | UDIAG_SHOW_PEER,
                  .udiag_cookie = {~0U, ~0U}}};
    struct {
        struct nlmsghdr head;
        struct unix_diag_msg body;
        struct rtattr attributes[128];
    } reply;
    const char *path = NULL;

    int fd = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    ssize_t left = fd >= 0 && send(fd, &request, sizeof request, 0) > 0
                       ? recv(fd, &reply, sizeof reply, MSG_DONTWAIT)
                       : 0;
    close_file(fd);
    left = left > 0 && reply.head.nlmsg_type == SOCK_DIAG_BY_FAMILY
               ? left - (ssize_t)(sizeof reply - sizeof reply.attributes)
               : 0;
    for (struct rtattr *at = reply.attributes; RTA_OK(at, left); at = RTA_NEXT(at, left)) {
        const char *data = RTA_DATA(at);
        if (at->rta_type == UNIX_DIAG_PEER)
            memcpy(peer, data, sizeof *peer);
        else if (at->rta_type == UNIX_DIAG_NAME && RTA_PAYLOAD(at) > 0)
            path = format_in(zone, "%s%.*s", data[0] ? "" : "@", (int)RTA_PAYLOAD(at) - !data[0],
                             data + !data[0]);
    }
    return path;
}

static const char *unix_socket(const struct subjects *subjects, const struct thread *thread,
                               uint32_t inode, struct zone *zone)
{
    uint32_t peer = 0;
    const char *path = ask_about_unix_socket(inode, &peer, zone);

    if (!path && peer)
        path = ask_about_unix_socket(peer, &(uint32_t){0}, zone);
    if (path)
        return format_in(zone, "Unix socket %s", path);
    const char *program = program_with(subjects, thread->process,
                                       format_in(zone, "socket:[%" PRIu32 "]", peer), zone);
    return program[0] ? format_in(zone, "Unix socket%s", program) : NULL;
}

static const char *channel_name(const struct subjects *subjects, const struct thread *thread,
                                int fd, const char *link, struct zone *zone)
{
    char protocol[32] = "";
    uint64_t inode = strtoull(strchr(link, '[') + 1, NULL, 10);
    const char *name = NULL;

    if (has_prefix(link, "pipe:")) {
        name = program_with(subjects, thread->process, link, zone);
        return name[0] ? format_in(zone, "pipe%s", name) : format_in(zone, "pipe (fd %d)", fd);
    }
    getxattr(format_in(zone, "/proc/%d/fd/%d", thread->tid, fd), "system.sockprotoname", protocol,
             sizeof protocol - 1);
    if (has_prefix(protocol, "UNIX"))
        name = unix_socket(subjects, thread, (uint32_t)inode, zone);
    else if (has_prefix(protocol, "TCP") || has_prefix(protocol, "UDP"))
        name = internet_socket(thread->tid, protocol, inode, zone);
    return name ? name
                : format_in(zone, "%s%ssocket (fd %d)",
                            has_prefix(protocol, "UNIX") ? "Unix" : protocol,
                            protocol[0] ? " " : "", fd);
}

/* A peer may be a shell that has yet to start its command. So it is named again, each time after
   twice as long. One that has gone keeps its name. */
static void rename_channel(struct known *known, const char *name, uint64_t now,
                           struct zone *storage)
{
    bool has_peer = strstr(name, PEER_MARK);

    if (!known->name)
        known->first_ns = now;
    if (!known->name || has_peer)
        known->name = copy_in(storage, name);
    known->due_ns = has_peer ? 2 * now - known->first_ns : 0;
}

const char *descriptor_name(const struct subjects *subjects, struct thread *thread, int fd,
                            struct zone *zone)
{
    static struct zone storage;
    static struct table all;
    char link[PATH_MAX];

    if (!read_link(thread->tid, fd, link))
        return format_in(zone, "fd %d", fd);
    if (has_prefix(link, "anon_inode:")) {
        const char *kind = link + strlen("anon_inode:");
        kind += *kind == '[';
        return format_in(zone, "%.*s (fd %d)", (int)strcspn(kind, "]"), kind, fd);
    }
    if (!has_prefix(link, "pipe:[") && !has_prefix(link, "socket:["))
        return copy_in(zone, link);
    if (!all.zone || all.count >= MOST_KNOWN) {
        zone_release(&storage);
        all = KEYED_TABLE(&storage, struct known, name);
    }
    struct known *known = record_for_word(
        &all, hash_word(hash_string(link), (uint64_t)thread->process->pid << 32 | (uint32_t)fd));
    uint64_t now = clock_ns(CLOCK_MONOTONIC);
    if (!known->name || (known->due_ns && now >= known->due_ns))
        rename_channel(known, channel_name(subjects, thread, fd, link, zone), now, &storage);
    thread->cause_due_ns = known->due_ns;
    return known->name;
}
