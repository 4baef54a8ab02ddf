/* Switches or resets this process's counts. */
#ifndef ARCTALLY_RUNTIME_ORDERS_H
#define ARCTALLY_RUNTIME_ORDERS_H

#include "lib/store/switches.h"

/* The order's `selects` gets this process's number; if it is NULL, the order is for this process's
 * lanes. Returns an error or 0. */
int process_obey(struct order order);

#endif
