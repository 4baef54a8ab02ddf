#include "lease.h"

#include "lib/base/system.h"
#include "lib/describe/decode.h"

#include <dlfcn.h>
#include <sys/auxv.h>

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

/* Every process has the same vDSO. */
static uint64_t clock_function(const struct remote *remote)
{
    static uint64_t offset;
    uint64_t start = remote_auxiliary(remote, AT_SYSINFO_EHDR);
    void *own = offset ? NULL : dlopen("linux-vdso.so.1", RTLD_LAZY | RTLD_NOLOAD);
    void *function = own ? dlsym(own, VDSO_CLOCK_NAME) : NULL;

    if (function)
        offset = (uintptr_t)function - getauxval(AT_SYSINFO_EHDR);
    return start && offset ? start + offset : 0;
}

bool read_door(const struct remote *remote, uint64_t address, struct arctally_door *door)
{
    if (!remote_read(remote, address, door, sizeof *door))
        return false;
    if (!door->self && door->lease_end && door->keeper == keeper_number())
        DOOR_SET(remote, address, lease_end, 0);
    return door->self == address;
}

bool renew_lease(const struct remote *remote, uint64_t address, const struct arctally_door *door)
{
    enum { TICKS_BETWEEN_RENEWALS = 2 };
    uint64_t end = lease_time(lease_clock()) + ARCTALLY_LEASE;
    uint64_t clock = door->clock ? door->clock : clock_function(remote);

    if (door->keeper == keeper_number() && end - door->lease_end < TICKS_BETWEEN_RENEWALS)
        return true;
    return clock && (door->clock || DOOR_SET(remote, address, clock, clock)) &&
           (door->keeper == keeper_number() ||
            DOOR_SET(remote, address, keeper, keeper_number())) &&
           DOOR_SET(remote, address, lease_end, end);
}
