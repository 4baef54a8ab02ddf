// The counters, records and symbols that follow a unit's code.
#ifndef ARCTALLY_PLUGIN_EMIT_RECORDS_H
#define ARCTALLY_PLUGIN_EMIT_RECORDS_H

#include "plugin/unit.h"

std::string counter_definitions(const Unit &unit);

// Also gives every clone a symbol that gprof accepts, and notes in `unit` how that went.
std::string function_records(Unit &unit);

// The records and the origin of functions that share a section, and so live or die together. Each
// one's label stands at its first byte.
std::string section_records(const std::vector<const Function *> &functions);

// For the code section whose first function has this label. Its reference to the origin makes gold
// keep that with the code, and keeps every linker from folding two functions that have the same
// code, whose counts would then be one. Where it is left out, an empty relocation does the same job
// and takes no room. That suits the many small groups of C++, but tcc's linker refuses it.
std::string origin_citation(const std::string &label);

// Opens a section, as a member of the group `comdat` unless that is empty.
std::string push_section(const std::string &name, const std::string &flags, const std::string &type,
                         const std::string &comdat);

#endif
