#include "record/recorder/consumers.h"

#include "base/os/priority.h"
#include "base/os/signals.h"
#include "record/recorder/config.h"

#include <pthread.h>
#include <semaphore.h>

struct consumers {
	void (*work)(void *context); /* NULL tells them to end */
	void *context;
	sem_t go, done;
	uint32_t thread_count;
	pthread_t threads[CONSUMER_LIMIT - 1];
};

static void wait_for(sem_t *semaphore)
{
	while (sem_wait(semaphore) < 0)
		continue;
}

static void *consume(void *argument)
{
	struct consumers *all = argument;
	pthread_setname_np(pthread_self(), "consumer");
	thread_set_urgent(true);
	for (wait_for(&all->go); all->work; wait_for(&all->go)) {
		all->work(all->context);
		sem_post(&all->done);
	}
	return NULL;
}

struct consumers *consumers_new(void)
{
	struct consumers *consumers = NEW(struct consumers);
	sem_init(&consumers->go, 0, 0);
	sem_init(&consumers->done, 0, 0);
	return consumers;
}

void consumers_free(struct consumers *consumers)
{
	consumers->work = NULL;
	for (uint32_t i = 0; i < consumers->thread_count; i++)
		sem_post(&consumers->go);
	for (uint32_t i = 0; i < consumers->thread_count; i++)
		pthread_join(consumers->threads[i], NULL);
	free(consumers);
}

void consumers_run(struct consumers *consumers, uint32_t count, void (*work)(void *context),
		   void *context)
{
	uint32_t others = MIN(count, CONSUMER_LIMIT) - 1;
	while (consumers->thread_count < others &&
	       thread_start_without_signals(&consumers->threads[consumers->thread_count], consume,
					    consumers) == 0)
		consumers->thread_count++;
	others = MIN(others, consumers->thread_count);

	consumers->work = work;
	consumers->context = context;
	for (uint32_t i = 0; i < others; i++)
		sem_post(&consumers->go);
	work(context);
	// The work is all taken by now, so a thread that has yet to get a CPU is not waited for.
	while (others && sem_trywait(&consumers->go) == 0)
		others--;
	while (others--)
		wait_for(&consumers->done);
}
