/*
 * When a traced program keeps every CPU busy, the threads that save its events wait their turn
 * while its buffers fill. They need only a part of a CPU, but they need it soon.
 */
#pragma once

#include <stdbool.h>

/**
 * Have the calling thread run ahead of others, as far as it is allowed to, or no longer. What it
 * starts meanwhile inherits no `nice` below 0.
 */
void thread_set_urgent(bool is_urgent);
