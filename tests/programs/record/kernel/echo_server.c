/* A thread for each of eight connections, over a Unix socket whose name the kernel picks. */
#include "helpers.h"

#include <sys/socket.h>
#include <sys/un.h>

#define CLIENTS 8

static struct sockaddr_un address = { .sun_family = AF_UNIX };
static socklen_t address_size = sizeof(address);

static void *serve(void *connection)
{
	char message[100];
	for (ssize_t size; (size = recv((int)(long)connection, message, sizeof(message), 0)) > 0;)
		CHECK(send((int)(long)connection, message, size, 0) == size);
	return NULL;
}

static void *ask(void *unused)
{
	char message[100] = "";
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	CHECK(connect(connection, (struct sockaddr *)&address, address_size) == 0);
	for (ssize_t size = 1; size <= 50; size++)
		CHECK(send(connection, message, size, 0) == size &&
		      recv(connection, message, sizeof(message), 0) == size);
	close(connection);
	return unused;
}

int main(void)
{
	pthread_t threads[2 * CLIENTS];
	int listener = socket(AF_UNIX, SOCK_SEQPACKET, 0);
	CHECK(bind(listener, (struct sockaddr *)&address, sizeof(sa_family_t)) == 0);
	CHECK(getsockname(listener, (struct sockaddr *)&address, &address_size) == 0 &&
	      listen(listener, CLIENTS) == 0);
	for (int i = 0; i < CLIENTS; i++) {
		threads[2 * i] = start_thread(ask, 0);
		threads[2 * i + 1] = start_thread(serve, accept4(listener, NULL, NULL, 0));
	}
	for (int i = 0; i < 2 * CLIENTS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
