/*
 * correspond FOLDER ROUNDS: on the hosts `a` and `b`, pass a numbered message to and fro through
 * the pipes FOLDER/a and FOLDER/b. Source 0 is an event before sending, and 1 after receiving.
 */
#include "helpers.h"
#include "provider.h"

#include <fcntl.h>

int main(int argc, char **argv)
{
	const char *host = getenv("TRACELIGHT_HOST");
	CHECK(argc == 3 && host && chdir(argv[1]) == 0);
	int turn = strcmp(host, "b") == 0;
	int in = open(turn ? "b" : "a", O_RDWR), out = open(turn ? "a" : "b", O_WRONLY);
	for (long n = 0, message; n < 2 * number(argv[2]); n++) {
		if (n % 2 == turn) {
			usleep(10000);
			tracepoint(test, number, 0, n);
			CHECK(write(out, &n, sizeof(n)) == sizeof(n));
		} else {
			CHECK(read(in, &message, sizeof(message)) == sizeof(message));
			tracepoint(test, number, 1, message);
		}
	}
	return 0;
}
