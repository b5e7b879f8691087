/* allocate COUNT: allocates and frees a block so many times. */
#include "helpers.h"

int main(int argc, char **argv)
{
	for (long n = number(argv[argc - 1]); n > 0; n--) {
		void *volatile block = malloc(16);
		free(block);
	}
	return 0;
}
