/* What ssh and sudo are asking, until the page answers. See record/remote/prompt.h. */
#pragma once

#include "base/error.h"
#include "base/vector.h"

#include <pthread.h>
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

/** Zero it first. */
struct error *questions_open(struct questions *questions);

/** Leave all unanswered, now and from now on. */
void questions_close(struct questions *questions);
void questions_fini(struct questions *questions);
