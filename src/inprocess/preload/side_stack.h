/*
 * A stack of the helper's own, for rare work that needs much room. The program's may be a
 * coroutine's, with a few hundred bytes to spare.
 */
#pragma once

/** Once, at load. Until then, work is done in place. */
void side_stacks_init(void);

/** Run `work` on a side stack. Signals are blocked meanwhile, so that no handler runs there. */
void side_stack_run(void (*work)(void *argument), void *argument);

/** Free them all in the child of a fork, where the threads that were using them are gone. */
void side_stacks_forget(void);
