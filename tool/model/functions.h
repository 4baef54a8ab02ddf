/* Makes a model's functions: the call graph's, and the inlined ones that debug data names. */
#ifndef ARCTALLY_FUNCTIONS_H
#define ARCTALLY_FUNCTIONS_H

#include "model.h"

struct function_maker {
    struct model *model;
    struct table functions; /* struct function */
    struct table keys;      /* how debug data knows them */
    bool has_name_keys;
};

/* Adds the functions of the call graph, which must not grow afterwards. */
struct function_maker make_real_functions(struct model *model, struct zone *scratch);
/* Tells what debug data says of a real function. All these calls come before those of the next. */
void describe_real_function(struct function_maker *maker, uint32_t function,
                            const struct mapped_function *mapped);
/* The function for a copy that was inlined into the real function `host`; or NO_INDEX if the scope
   leaves it out. */
uint32_t inlined_function(struct function_maker *maker, uint32_t host,
                          const struct mapped_function *mapped);

#endif
