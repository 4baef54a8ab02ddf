/* Instrumented code calls these around its sigaction and sigaltstack, which then find nothing of
 * the sampler's in their way. */
#ifndef ARCTALLY_RUNTIME_SIGNAL_NOTICES_H
#define ARCTALLY_RUNTIME_SIGNAL_NOTICES_H

void sampler_before_action(int signal);
/* Takes the sampling signal back, unless the program has given it a handler. */
void sampler_after_action(int signal);

void sampler_before_stack_change(void);
void sampler_after_stack_change(void);

#endif
