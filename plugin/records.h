// The counters, records and symbols that follow a unit's code.
#ifndef ARCTALLY_PLUGIN_RECORDS_H
#define ARCTALLY_PLUGIN_RECORDS_H

#include "unit.h"

std::string counter_definitions(const Unit &unit);

// Also gives every clone a symbol that gprof accepts, and notes in `unit` how that went.
std::string function_records(Unit &unit);

// The record of `function`, whose label stands at its first byte, in a section that lives and dies
// with the code at `owner_label`.
std::string function_record(const Function &function, const std::string &owner_label);

// Opens a section, as a member of the group `comdat` unless that is empty.
std::string push_section(const std::string &name, const std::string &flags, const std::string &type,
                         const std::string &comdat);

#endif
