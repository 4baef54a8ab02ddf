// GCC's estimates of how often code runs.
#ifndef ARCTALLY_PLUGIN_EMIT_FREQUENCY_H
#define ARCTALLY_PLUGIN_EMIT_FREQUENCY_H

#include "plugin/gcc.h"

// How often an instruction is expected to run for each `once` that its function does.
using Frequency = int64_t;
const Frequency once = 1000;

// Added to a hook's frequency, so that its size has a price even where it seldom runs.
const Frequency price_of_size = once / 25;

// That of the code after `insn`, if it is the note at a block's start and GCC has an estimate.
// Otherwise `before`.
inline Frequency frequency_after(const rtx_insn *insn, Frequency before)
{
    const Frequency most = 1000 * once;
    basic_block block = NOTE_INSN_BASIC_BLOCK_P(insn) ? NOTE_BASIC_BLOCK(insn) : nullptr;
    profile_count entry = ENTRY_BLOCK_PTR_FOR_FN(cfun)->count;

    if (!block || !block->count.initialized_p() || !entry.nonzero_p() ||
        !block->count.compatible_p(entry))
        return before;
    return std::min(most, (block->count.to_sreal_scale(entry) * static_cast<int>(once)).to_int());
}

#endif
