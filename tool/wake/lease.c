#include "lease.h"

#include "lib/base/system.h"
#include "lib/describe/decode.h"

#include <dlfcn.h>
#include <sys/auxv.h>

/* What has to be left of a lease: to need no renewal, and to allow a write at all. */
enum { TICKS_OF_FRESH_LEASE = ARCTALLY_LEASE - 1, TICKS_TO_WRITE = ARCTALLY_LEASE / 2 };

uint32_t keeper_number(void)
{
    static uint32_t number;

    if (!number)
        number = (uint32_t)unique_id() | 1;
    return number;
}

struct timespec lease_clock(void)
{
    return as_timespec(clock_ns(CLOCK_REALTIME_COARSE));
}

static uint64_t clock_function(const struct remote *remote)
{
    static uint64_t offset;
    void *own = offset ? NULL : dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = own ? dlsym(own, VDSO_CLOCK_NAME) : NULL;

    if (function)
        offset = (uintptr_t)function - getauxval(AT_SYSINFO_EHDR);
    return remote->vdso && offset ? remote->vdso + offset : 0;
}

static bool has_ticks_left(uint32_t end, uint32_t ticks)
{
    uint32_t left = end - lease_time(lease_clock());
    return end && left >= ticks && left <= ARCTALLY_LEASE + 1;
}

static bool is_ours(const struct arctally_door *door)
{
    return door->lease_end && door->keeper == keeper_number();
}

/* This process may have been stopped for any time, so it looks at the clock before each write. */
static bool write_before(uint32_t end, const struct remote *remote, uint64_t address,
                         const void *buffer, size_t size)
{
    return has_ticks_left(end, TICKS_TO_WRITE) && remote_write(remote, address, buffer, size);
}

#define WRITE_FIELD_BEFORE(end, remote, address, door, field)                                      \
    write_before(end, remote, (address) + offsetof(struct arctally_door, field), &(door).field,    \
                 sizeof(door).field)

static void end_without_renewal(const struct remote *remote, uint64_t address,
                                struct arctally_door *door)
{
    uint32_t end = door->lease_end;

    door->lease_end = 0;
    WRITE_FIELD_BEFORE(end, remote, address, *door, lease_end);
}

bool read_door(const struct remote *remote, uint64_t address, struct arctally_door *door)
{
    if (!remote_read(remote, address, door, sizeof *door))
        return false;
    if (!door->self && is_ours(door))
        end_without_renewal(remote, address, door);
    return door->self == address;
}

bool is_leased_by_other(const struct remote *remote, uint64_t address)
{
    struct arctally_door door;

    return remote_read(remote, address, &door, sizeof door) && door.keeper != keeper_number() &&
           is_leased(&door, lease_clock());
}

void end_inherited_hold(const struct remote *remote, uint64_t board)
{
    struct arctally_door terms;

    if (board && remote_read(remote, board, &terms, sizeof terms) && is_ours(&terms))
        end_without_renewal(remote, board, &terms);
}

static bool read_again(struct lease *lease)
{
    return lease->is_of_runtime
               ? remote_read(lease->remote, lease->address, &lease->door, sizeof lease->door)
               : read_door(lease->remote, lease->address, &lease->door);
}

/* To a door or a board. A thread that sees the lease's end also needs the clock. */
static bool write_terms(const struct remote *remote, uint64_t address, struct arctally_door terms)
{
    return WRITE_FIELD_BEFORE(terms.lease_end, remote, address, terms, clock) &&
           WRITE_FIELD_BEFORE(terms.lease_end, remote, address, terms, keeper) &&
           WRITE_FIELD_BEFORE(terms.lease_end, remote, address, terms, lease_end);
}

/* A destructor clears `self` and then looks at the board, and this does the opposite. */
static bool write_lease(struct lease *lease, bool is_renewal, uint32_t end)
{
    const struct remote *remote = lease->remote;
    const uint64_t board = lease->door.board;
    struct arctally_door terms = {
        .keeper = keeper_number(), .clock = clock_function(remote), .lease_end = end};

    if (!terms.clock ||
        (board && (is_leased_by_other(remote, board) || !write_terms(remote, board, terms))))
        return false;
    bool is_written = read_again(lease) && lease->door.board == board &&
                      (!is_renewal || is_ours(&lease->door)) &&
                      write_terms(remote, lease->address, terms);
    if (board && !is_leased_by_other(remote, board))
        REMOTE_SET(remote, board, struct arctally_board, lease_end, 0);
    lease->door.keeper = terms.keeper;
    lease->door.lease_end = is_written ? end : 0;
    return is_written;
}

static bool keep_fresh(struct lease *lease, bool is_renewal)
{
    if (is_ours(&lease->door) && has_ticks_left(lease->door.lease_end, TICKS_OF_FRESH_LEASE))
        return true;
    for (;;) {
        uint32_t end = lease_time(lease_clock()) + ARCTALLY_LEASE;
        end += !end;
        bool is_written = write_lease(lease, is_renewal, end);
        if (is_written || has_ticks_left(end, TICKS_TO_WRITE))
            return is_written;
    }
}

bool lease_take(struct lease *lease, const struct remote *remote, uint64_t address)
{
    *lease = (struct lease){remote, .address = address};
    return read_again(lease) && keep_fresh(lease, false);
}

bool lease_find(struct lease *lease, const struct remote *remote, uint64_t address)
{
    *lease = (struct lease){remote, .address = address};
    return read_again(lease) && is_ours(&lease->door) && keep_fresh(lease, true);
}

bool lease_runtime(struct lease *lease, const struct remote *remote, uint64_t address)
{
    *lease = (struct lease){remote, address, .is_of_runtime = true};
    if (!read_again(lease))
        return false;
    keep_fresh(lease, false);
    return true;
}

bool lease_write(struct lease *lease, uint64_t address, const void *buffer, size_t size)
{
    return is_ours(&lease->door) && keep_fresh(lease, true) &&
           remote_write(lease->remote, address, buffer, size);
}

void lease_end(struct lease *lease)
{
    DOOR_SET(lease, lease_end, 0);
    lease->door.lease_end = 0;
}
