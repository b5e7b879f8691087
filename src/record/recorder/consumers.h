/*
 * Consumers, as LTTng calls them, are the threads that share the work of draining. The caller is
 * the first of them, so by default there is no other thread.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

struct consumers;

struct error *consumers_start(uint32_t count, struct consumers **out);
void consumers_stop(struct consumers *consumers);

/** Call `work` once with each part from 0 to count - 1, all at once, and wait for them. */
void consumers_run(struct consumers *consumers, void (*work)(void *context, uint32_t part),
		   void *context);
