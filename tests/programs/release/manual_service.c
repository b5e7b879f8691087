/* Stands for the app and the server of the manual's commands, and has the events that they name. */
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <tracelight/trace.h>
#include <unistd.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *volatile kept;

static void serve(int id)
{
	tracelight_span("svc:request");
	tracelight_event("http:accept", (id, id));
	pthread_mutex_lock(&lock);
	for (volatile int work = 0; work < 500000; work++)
		;
	kept = malloc(1000);
	int file = open("/etc/passwd", O_RDONLY);
	ssize_t size = read(file, kept, 1000);
	close(file);
	close(open("/etc/no such file", O_RDONLY));
	usleep(500);
	pthread_mutex_unlock(&lock);
	tracelight_event("http:reply", (id, id), (path, "/"), (size, size), (status, 500),
			 (latency, 60));
	tracelight_event("app:vsync");
	tracelight_string("served");
}

static void *work(void *first_id)
{
	for (int i = 0; i < 15; i++)
		serve(*(int *)first_id + i);
	return NULL;
}

int main(int argc, char **argv)
{
	for (int id = 0; argc > 1 && strcmp(argv[1], "--stay") == 0; usleep(10000))
		serve(id++);
	pthread_t other;
	pthread_create(&other, NULL, work, &(int){ 100 });
	work(&(int){ 1 });
	pthread_join(other, NULL);
	return write(STDOUT_FILENO, "done\n", 5) != 5;
}
