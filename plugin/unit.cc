#include "unit.h"

#include "arch.h"
#include "lib/layout/abi.h"

int Counter::displacement() const
{
    return static_cast<int>(index * sizeof(uint64_t)) - ARCTALLY_BASE_BIAS;
}

Counter Unit::take_counters(const std::string &comdat, unsigned count)
{
    return take_from(open_groups_, comdat, count, arch::group_capacity());
}

Counter Unit::take_shared_counters(const std::string &comdat, unsigned count)
{
    return take_from(shared_groups_, comdat, count, UINT_MAX);
}

Counter Unit::take_from(std::map<std::string, int> &open_groups, const std::string &comdat,
                        unsigned count, unsigned capacity)
{
    auto open = open_groups.find(comdat);
    if (open == open_groups.end() || groups[open->second].size + count > capacity) {
        open_groups[comdat] = static_cast<int>(groups.size());
        groups.push_back({comdat, 0});
    }
    Counter counter;
    counter.may_sleep = is_dormant;
    counter.has_local_delta = has_local_delta();
    counter.group = open_groups[comdat];
    counter.index = groups[counter.group].size;
    groups[counter.group].size += count;
    return counter;
}
