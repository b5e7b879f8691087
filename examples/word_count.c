/*
 * Counts the words in its files on two threads, and traces itself with Tracelight's own API.
 *
 *     cc word_count.c -pthread $(pkg-config --cflags --libs tracelight) -o word_count
 *     tracelight record -o trace -- ./word_count *.c
 *     tracelight print trace
 */
#include <ctype.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <tracelight/trace.h>

#define WORKERS 2

static char **paths;
static int path_count;
static atomic_int next_path;
static atomic_long total_words;

static long count_words(FILE *file)
{
	tracelight_span("words:count");
	long words = 0;
	for (int byte, previous = ' '; (byte = getc(file)) != EOF; previous = byte)
		words += isspace(previous) && !isspace(byte);
	return words;
}

static void *work(void *unused)
{
	tracelight_thread_brand("worker");
	for (int job; (job = next_path++) < path_count;) {
		FILE *file = fopen(paths[job], "r");
		if (file) {
			long words = count_words(file);
			fclose(file);
			total_words += words;
			tracelight_event("words:file", (path, paths[job]), (words, words));
			tracelight_counter("words:total", (long)total_words);
		} else {
			tracelight_printf("cannot open %s", paths[job]);
		}
		tracelight_span_end("words:job", job);
	}
	return unused;
}

int main(int argc, char **argv)
{
	paths = argv + 1;
	path_count = argc - 1;
	for (int job = 0; job < path_count; job++)
		tracelight_span_begin("words:job", job);

	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, work, NULL);
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	printf("%ld words\n", (long)total_words);
	return 0;
}
