/*
 * Consumers, as LTTng calls them, are the threads that share the work of draining. The caller is
 * the first of them. The others start when they are first needed, so most recordings have none.
 */
#pragma once

#include <stdint.h>

struct consumers;

struct consumers *consumers_new(void);
void consumers_free(struct consumers *consumers);

/** Call `work` on up to `count` threads at once, and wait. It returns when none is left to take. */
void consumers_run(struct consumers *consumers, uint32_t count, void (*work)(void *context),
		   void *context);
