/* Each thread writes a picture as PNG and reads it back, with stb. Usage: images THREADS SIDE */
#include <pthread.h>
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>
#include <stdlib.h>
#include <string.h>

#define THREAD_LIMIT 16

static int side;

static void read_back(void *pixels, void *png, int png_size)
{
	int width, height, channels;
	unsigned char *again = stbi_load_from_memory(png, png_size, &width, &height, &channels, 3);
	if (!again || memcmp(pixels, again, (size_t)width * height * 3) != 0)
		abort();
	free(again);
}

static void *work(void *unused)
{
	size_t size = (size_t)side * side * 3;
	unsigned char *pixels = malloc(size);
	for (size_t i = 0; i < size; i++)
		pixels[i] = i / 3 % side * (i / 3 / side) / 64 + i % 3 * 40;
	if (!stbi_write_png_to_func(read_back, pixels, side, side, 3, pixels, 0))
		abort();
	free(pixels);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	long count = argc == 3 ? strtol(argv[1], NULL, 10) : 0;
	if (count < 1 || count > THREAD_LIMIT)
		return 2;
	side = (int)strtol(argv[2], NULL, 10);
	for (long i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, work, NULL);
	for (long i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
