// Blocks mode: counts how often each block of the current function runs.
#ifndef ARCTALLY_PLUGIN_BLOCKS_BLOCK_HOOKS_H
#define ARCTALLY_PLUGIN_BLOCKS_BLOCK_HOOKS_H

#include "listing.h"
#include "placement.h"
#include "plugin/emit/block_register.h"
#include "plugin/unit.h"

// Its steps come in this order. The first comes before any other hook is in the code.
class BlockHooks
{
public:
    // Puts in the hooks, with nothing in them yet.
    explicit BlockHooks(bool has_entry_hook);
    BlockPlaces places_of_register() const;
    // `site_counters` are by call.
    void fill_in(Function &function, Unit &unit, const BlockPlan &loads,
                 const std::map<const rtx_insn *, Counter> &site_counters) const;
    // Once the function has been written.
    void describe(Function &function, Listing listing) const;

private:
    FlowGraph graph_;
    Spots spots_;
    Placement placement_;
    std::map<size_t, rtx_insn *> hooks_; // by flow
    Listing asm_statements_;
};

#endif
