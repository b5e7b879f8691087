/* What the test programs share. */
#pragma once

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define CHECK(condition)                                                               \
	do {                                                                           \
		if (!(condition)) {                                                    \
			fprintf(stderr, "%s:%d: %s failed (%m)\n", __FILE__, __LINE__, \
				#condition);                                           \
			_exit(99);                                                     \
		}                                                                      \
	} while (0)

static inline long number(const char *text)
{
	return strtol(text, NULL, 10);
}

static inline pthread_t start_thread(void *(*body)(void *), long argument)
{
	pthread_t thread;
	pthread_attr_t small_stack;
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 256 << 10);
	CHECK(pthread_create(&thread, &small_stack, body, (void *)argument) == 0);
	return thread;
}

/* Tell the test that we have got this far, and wait until it closes or writes to our input. */
static inline void pause_at(const char *point)
{
	char byte;
	puts(point);
	fflush(stdout);
	CHECK(read(STDIN_FILENO, &byte, 1) >= 0);
}
