#include "unit.h"

#include "arch.h"
#include "lib/layout/abi.h"

int Counter::displacement() const
{
    return static_cast<int>(index * sizeof(uint64_t)) - ARCTALLY_BASE_BIAS;
}

Counter Unit::take_counters(const std::string &comdat, unsigned count)
{
    auto open = open_groups_.find(comdat);
    if (open == open_groups_.end() || groups[open->second].size + count > arch::group_capacity()) {
        open_groups_[comdat] = static_cast<int>(groups.size());
        groups.push_back({comdat, 0});
    }
    Counter counter;
    counter.may_sleep = is_dormant;
    counter.has_local_delta = has_local_delta();
    counter.group = open_groups_[comdat];
    counter.index = groups[counter.group].size;
    groups[counter.group].size += count;
    return counter;
}
