// Leads a unit's calls of a benchmark harness through the stand-ins that arctally's headers define.
// include/arctally-benchmark-common.h has the other half of the contract.
#ifndef ARCTALLY_PLUGIN_HARNESSES_STAND_INS_H
#define ARCTALLY_PLUGIN_HARNESSES_STAND_INS_H

// Call it once the call graph is built, and before anything is inlined.
void connect_stand_ins();

#endif
