/*
 * The timer's private copies of what its handler needs. A sanitizer wraps the C library's: it would
 * object to the program's own guard zones, and the signal may have come while it held a lock.
 */
#include "inprocess/preload/timer/timer.h"

#include <string.h>

void *memcpy(void *restrict dest, const void *restrict src, size_t n)
{
	bytes_copy(dest, src, n);
	return dest;
}

void *memset(void *s, int c, size_t n)
{
	bytes_fill(s, c, n);
	return s;
}

/* Volatile, or the compiler would turn these loops into calls of themselves. */
int memcmp(const void *s1, const void *s2, size_t n)
{
	const volatile unsigned char *left = s1, *right = s2;
	for (size_t i = 0; i < n; i++)
		if (left[i] != right[i])
			return left[i] - right[i];
	return 0;
}

size_t strlen(const char *s)
{
	size_t length = 0;
	while (((const volatile char *)s)[length])
		length++;
	return length;
}
