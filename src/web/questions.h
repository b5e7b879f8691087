/*
 * The prompts of ssh and sudo, such as for a password, which wait here until the user answers them
 * on the page. record/remote/prompt.h says how they arrive.
 */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct question {
	uint64_t id;
	int fd;
	char *text;
	bool is_notice, is_confirmation;
};

struct questions {
	char *address; /* NULL until it is opened */
	int listener;

	pthread_mutex_t lock; /* guards the rest */
	VECTOR(struct question) waiting;
	uint64_t last_id;
	bool is_closed;
};

/** Start listening for prompts. `questions` must be zeroed. */
struct error *questions_open(struct questions *questions);

/** Leave all unanswered, now and from now on. */
void questions_close(struct questions *questions);
void questions_fini(struct questions *questions);
