/*
 * A service in three stages, joined by queues: `accept` begins each request, `parse` threads work
 * on it, and `reply` ends it. All log under one mutex, and now and then a parser syncs the log
 * while it holds that. The requests that wait meanwhile are slow through no fault of their own.
 *
 *     cc -O2 -g -pthread pipeline.c $(pkg-config --cflags --libs tracelight) -o pipeline
 *     tracelight record -o run -i default -i locks -- ./pipeline service.log 2000
 *     tracelight why --span request --percentile 99 run
 *
 * For something to compare it with, build with -DCHECKSUM_ROUNDS=3 or -DLOG_WRITES=2.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <tracelight/trace.h>
#include <unistd.h>

#ifndef CHECKSUM_ROUNDS
#define CHECKSUM_ROUNDS 1
#endif
#ifndef LOG_WRITES
#define LOG_WRITES 1
#endif
#define PARSERS 2
#define SYNC_EVERY 50
#define PAUSE_US 500

/* Each step keeps a frame of its own in the stacks. */
#define STEP __attribute__((noinline)) static

struct request {
	struct request *next;
	long id;
	unsigned digest;
	unsigned char body[32 << 10];
};

struct queue {
	pthread_mutex_t lock;
	pthread_cond_t filled;
	struct request *first, *last;
	int producers;
};

static struct queue to_parse = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				 .producers = 1 };
static struct queue to_reply = { PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER,
				 .producers = PARSERS };
static pthread_mutex_t log_lock = PTHREAD_MUTEX_INITIALIZER;
static int log_fd;

static void check(int is_fine, const char *what)
{
	if (!is_fine) {
		perror(what);
		exit(1);
	}
}

/* The two events that carry the id are all that `why` needs to follow a request. */
static void put(struct queue *queue, struct request *request)
{
	pthread_mutex_lock(&queue->lock);
	tracelight_event("svc:put", (span_id, request->id));
	request->next = NULL;
	*(queue->first ? &queue->last->next : &queue->first) = request;
	queue->last = request;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->filled);
}

/* NULL once the queue is empty and its producers have left. */
static struct request *take(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	while (!queue->first && queue->producers)
		pthread_cond_wait(&queue->filled, &queue->lock);
	struct request *request = queue->first;
	if (request) {
		queue->first = request->next;
		tracelight_event("svc:take", (span_id, request->id));
	}
	pthread_mutex_unlock(&queue->lock);
	return request;
}

static void leave(struct queue *queue)
{
	pthread_mutex_lock(&queue->lock);
	queue->producers--;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->filled);
}

STEP void append_log(const struct request *request, size_t size, int syncs)
{
	pthread_mutex_lock(&log_lock);
	check(write(log_fd, request->body, size) >= 0, "write");
	if (syncs)
		check(fsync(log_fd) == 0, "fsync");
	check(pthread_mutex_unlock(&log_lock) == 0, "unlock");
}

STEP void decode(struct request *request)
{
	unsigned state = request->id;
	for (size_t i = 0; i < sizeof(request->body); i++) {
		state = state * 1103515245 + 12345;
		request->body[i] = 'a' + (state >> 16) % 26;
	}
}

STEP void checksum(struct request *request)
{
	for (int round = 0; round < CHECKSUM_ROUNDS; round++)
		for (size_t i = 0; i < sizeof(request->body); i++)
			request->digest = (request->digest ^ request->body[i]) * 16777619;
}

static void *parse(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (struct request *request; (request = take(&to_parse));) {
		decode(request);
		checksum(request);
		append_log(request, 4096, request->id % SYNC_EVERY == 0);
		put(&to_reply, request);
	}
	leave(&to_reply);
	return NULL;
}

static void *reply(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (struct request *request; (request = take(&to_reply));) {
		for (int i = 0; i < LOG_WRITES; i++)
			append_log(request, 64, 0);
		tracelight_span_end("svc:request", request->id);
		free(request);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	const char *path = argc > 1 ? argv[1] : "service.log";
	long count = argc > 2 ? strtol(argv[2], NULL, 10) : 2000;
	log_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	check(log_fd >= 0, path);

	pthread_t threads[PARSERS + 1];
	for (int i = 0; i < PARSERS; i++)
		pthread_create(&threads[i], NULL, parse, "parse");
	pthread_create(&threads[PARSERS], NULL, reply, "reply");
	pthread_setname_np(pthread_self(), "accept");
	for (long id = 1; id <= count; id++) {
		tracelight_span_begin("svc:request", id);
		struct request *request = calloc(1, sizeof(*request));
		check(request != NULL, "calloc");
		request->id = id;
		put(&to_parse, request);
		usleep(PAUSE_US);
	}
	leave(&to_parse);
	for (int i = 0; i <= PARSERS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
