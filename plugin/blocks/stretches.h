// Cuts blocks into stretches of one source line each, and marks those in which a run of their line
// begins, so that a reader can tell how often a line ran however its code is spread.
#ifndef ARCTALLY_PLUGIN_BLOCKS_STRETCHES_H
#define ARCTALLY_PLUGIN_BLOCKS_STRETCHES_H

#include "listing.h"
#include "placement.h"
#include "plugin/unit.h"

// The edges whose counts list_stretches can use.
std::vector<bool> edges_for_stretches(const FlowGraph &graph);

std::vector<Stretch> list_stretches(const FlowGraph &graph, const Placement &placement,
                                    const Listing &listing);

#endif
