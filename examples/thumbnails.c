/*
 * A small service that makes thumbnails, with something for every instrument to find: bursts of
 * jobs that outrun the workers, a costly blur, a cache that fills and is dropped, and a journal
 * that is now and then synced while its lock is held.
 *
 *     cc -O2 -g -pthread thumbnails.c $(pkg-config --cflags --libs tracelight) -o thumbnails
 *     tracelight record --ui -- ./thumbnails SECONDS
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <fcntl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <tracelight/trace.h>
#include <unistd.h>

#define WORKERS 3
#define CACHE_SLOTS 48
#define SYNC_EVERY 12

/* Each step keeps a frame of its own in the stacks. */
#define STEP __attribute__((noinline)) static

struct image {
	size_t side;
	unsigned char pixels[];
};

static sem_t waiting;
static atomic_int jobs_queued, jobs_taken;
static int camera, journal;
static pthread_mutex_t journal_lock = PTHREAD_MUTEX_INITIALIZER; /* guards the cache too */
static struct image *cache[CACHE_SLOTS];
static int cached;

static void check(int is_fine, const char *what)
{
	if (!is_fine) {
		perror(what);
		exit(1);
	}
}

static struct image *image_new(size_t side)
{
	struct image *image = malloc(sizeof(*image) + side * side);
	check(image != NULL, "malloc");
	image->side = side;
	return image;
}

STEP struct image *load(size_t side)
{
	tracelight_span("thumb:load");
	struct image *image = image_new(side);
	check(read(camera, image->pixels, side * side) >= 0, "read");
	return image;
}

STEP void smooth(unsigned char *pixel, size_t count, size_t stride)
{
	for (unsigned mean = *pixel; count--; pixel += stride)
		*pixel = mean = (3 * mean + *pixel) / 4;
}

STEP void blur(struct image *image, int passes)
{
	tracelight_span("thumb:blur");
	for (int pass = 0; pass < passes; pass++)
		for (size_t i = 0; i < image->side; i++) {
			smooth(image->pixels + i * image->side, image->side, 1);
			smooth(image->pixels + i, image->side, image->side);
		}
}

STEP struct image *shrink(const struct image *image)
{
	tracelight_span("thumb:shrink");
	struct image *half = image_new(image->side / 2);
	for (size_t i = 0; i < half->side * half->side; i++)
		half->pixels[i] =
			image->pixels[i / half->side * 2 * image->side + i % half->side * 2];
	return half;
}

STEP void checkpoint(void)
{
	tracelight_span("thumb:checkpoint");
	unsigned sum = 0;
	for (int i = 0; i < cached; i++)
		for (size_t at = 0; at < cache[i]->side * cache[i]->side; at++)
			sum = (sum * 31 + cache[i]->pixels[at]) % 65521;
	check(write(journal, &sum, sizeof(sum)) >= 0 && fsync(journal) == 0, "sync");
}

STEP void save(struct image *thumbnail, int job)
{
	tracelight_span("thumb:save");
	pthread_mutex_lock(&journal_lock);
	check(write(journal, thumbnail->pixels, thumbnail->side * thumbnail->side) >= 0, "write");
	if (job % SYNC_EVERY == 0)
		checkpoint();
	if (cached == CACHE_SLOTS) {
		tracelight_event("thumb:cache_dropped", (images, cached));
		while (cached)
			free(cache[--cached]);
		lseek(journal, 0, SEEK_SET);
	}
	cache[cached++] = thumbnail;
	pthread_mutex_unlock(&journal_lock);
}

STEP void make_thumbnail(int job)
{
	tracelight_span("thumb:make");
	struct image *image = load(400 + (size_t)job * 7919 % 700);
	blur(image, job % 11 ? 6 : 24);
	save(shrink(image), job);
	free(image);
}

static void *work(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (;;) {
		sem_wait(&waiting);
		int job = jobs_taken++;
		if (job >= jobs_queued)
			return NULL;
		tracelight_counter("thumb:queue", jobs_queued - job - 1);
		make_thumbnail(job);
	}
}

static void queue_burst(int size)
{
	for (int i = 0; i < size; i++) {
		jobs_queued++; // not in the tracepoint, whose arguments run only while it is on
		tracelight_counter("thumb:queue", jobs_queued - jobs_taken);
		sem_post(&waiting);
		usleep(2000);
	}
}

int main(int argc, char **argv)
{
	time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 10);
	char path[] = "/var/tmp/thumbnails-XXXXXX";
	camera = open("/dev/urandom", O_RDONLY);
	journal = mkstemp(path);
	check(camera >= 0 && journal >= 0, "open");
	unlink(path);

	pthread_t workers[WORKERS];
	sem_init(&waiting, 0, 0);
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, "worker");
	for (int burst = 0; time(NULL) <= end; burst++) {
		queue_burst(burst % 8 == 3 ? 20 : 2 + burst % 5);
		do
			usleep(150000);
		while (jobs_taken < jobs_queued);
	}
	for (int i = 0; i < WORKERS; i++)
		sem_post(&waiting); /* with no job behind it, this ends a worker */
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%d thumbnails\n", (int)jobs_queued);
	return 0;
}
