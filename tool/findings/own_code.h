/* Which of the program's own functions the time in libraries is spent for. */
#ifndef ARCTALLY_OWN_CODE_H
#define ARCTALLY_OWN_CODE_H

#include "tool/model/model.h"

struct own_time {
    const struct function *function;
    struct figures
        figures; /* at the top: its own, and those of the std:: and plain code below it */
};

/* A LIST of struct own_time, for the instrumented functions outside std::, the most time first. */
struct table time_of_own_functions(const struct model *model);

#endif
