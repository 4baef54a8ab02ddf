// Disjoint sets of the numbers below some size.
#ifndef ARCTALLY_PLUGIN_PARTITION_H
#define ARCTALLY_PLUGIN_PARTITION_H

#include "gcc.h"

class Partition
{
public:
    explicit Partition(size_t size) : leaders_(size)
    {
        std::iota(leaders_.begin(), leaders_.end(), 0);
    }

    int leader(int member)
    {
        while (leaders_[member] != member)
            member = leaders_[member] = leaders_[leaders_[member]];
        return member;
    }

    // The leader of `host` leads both. Returns false if they were one part already.
    bool join(int guest, int host)
    {
        guest = leader(guest);
        host = leader(host);
        leaders_[guest] = host;
        return guest != host;
    }

private:
    std::vector<int> leaders_;
};

#endif
