#include "record/recorder/consumers.h"

#include "base/os/signals.h"
#include "record/recorder/config.h"

#include <pthread.h>
#include <semaphore.h>

struct consumer {
	struct consumers *all;
	pthread_t thread;
	sem_t go;
};

struct consumers {
	uint32_t count;
	void (*work)(void *context, uint32_t part); /* NULL tells them to end */
	void *context;
	sem_t done;
	struct consumer each[CONSUMER_LIMIT];
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		continue;
}

static void *consume(void *argument)
{
	struct consumer *self = argument;
	struct consumers *all = self->all;
	for (wait_for(&self->go); all->work; wait_for(&self->go)) {
		all->work(all->context, self - all->each);
		sem_post(&all->done);
	}
	return NULL;
}

struct error *consumers_start(uint32_t count, struct consumers **out)
{
	if (count < 1 || count > CONSUMER_LIMIT)
		return error_new(ERROR_USAGE, "there can be from 1 to %d consumers",
				 CONSUMER_LIMIT);
	struct consumers *consumers = NEW(struct consumers);
	sem_init(&consumers->done, 0, 0);

	int status = 0;
	for (consumers->count = 1; !status && consumers->count < count;
	     consumers->count += !status) {
		struct consumer *consumer = &consumers->each[consumers->count];
		consumer->all = consumers;
		sem_init(&consumer->go, 0, 0);
		status = thread_start_without_signals(&consumer->thread, consume, consumer);
	}
	if (status) {
		consumers_stop(consumers);
		return error_os(status, "starting %u consumers", count);
	}
	*out = consumers;
	return NULL;
}

void consumers_stop(struct consumers *consumers)
{
	consumers->work = NULL;
	for (uint32_t i = 1; i < consumers->count; i++) {
		sem_post(&consumers->each[i].go);
		pthread_join(consumers->each[i].thread, NULL);
	}
	free(consumers);
}

void consumers_run(struct consumers *consumers, void (*work)(void *context, uint32_t part),
		   void *context)
{
	consumers->work = work;
	consumers->context = context;
	for (uint32_t i = 1; i < consumers->count; i++)
		sem_post(&consumers->each[i].go);
	work(context, 0);
	for (uint32_t i = 1; i < consumers->count; i++)
		wait_for(&consumers->done);
}
