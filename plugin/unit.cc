#include "unit.h"

#include "arctally-abi.h"

int Counter::displacement() const
{
    return static_cast<int>(index * sizeof(uint64_t)) - ARCTALLY_BASE_BIAS;
}

std::string Counter::address() const
{
    return exists() ? group_label() + "+" + std::to_string(index * sizeof(uint64_t)) : "0";
}

Counter Unit::take_counter(const std::string &comdat)
{
    auto open = open_groups_.find(comdat);
    if (open == open_groups_.end() || groups[open->second].size == ARCTALLY_GROUP_COUNTERS) {
        open_groups_[comdat] = static_cast<int>(groups.size());
        groups.push_back({comdat, 0});
    }
    Counter counter;
    counter.group = open_groups_[comdat];
    counter.index = groups[counter.group].size++;
    return counter;
}
