/* For test programs: a function that keeps its calls at every optimization level. */
#define KEEP __attribute__((noipa))
