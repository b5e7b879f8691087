/*
 * A service that prices orders and writes them in a ledger. It has three faults, and no comment
 * gives them away: docs/tutorial.md finds them, and orders.patch mends them.
 *
 *     cc -O2 -g -pthread orders.c $(pkg-config --cflags --libs tracelight) -o orders
 *     tracelight record -o run -- ./orders
 */
#define _GNU_SOURCE 1
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tracelight/trace.h>
#include <unistd.h>

#define WORKERS 2
#define PRODUCTS 256
#define CUSTOMERS 64
#define ORDERS_PER_BATCH 250

/* Each step keeps a frame of its own in the stacks. */
#define STEP __attribute__((noinline)) static

struct order {
	int id, product, quantity;
	char receipt[16000];
};

static int order_count, ledger;
static atomic_int orders_taken;
static char *_Atomic customers[CUSTOMERS];
static pthread_mutex_t prices_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned prices[PRODUCTS];

static void check(int is_fine, const char *what)
{
	if (!is_fine) {
		perror(what);
		exit(1);
	}
}

STEP void compute_prices(unsigned *table)
{
	for (unsigned product = 0; product < PRODUCTS; product++) {
		unsigned price = product + orders_taken;
		for (int round = 0; round < 20000; round++)
			price = (price * 31 + 7) % 9973;
		table[product] = price;
	}
}

STEP void refresh_prices(void)
{
	pthread_mutex_lock(&prices_lock);
	compute_prices(prices);
	check(pthread_mutex_unlock(&prices_lock) == 0, "unlock");
}

STEP unsigned look_up_price(int product)
{
	pthread_mutex_lock(&prices_lock);
	unsigned price = prices[product];
	pthread_mutex_unlock(&prices_lock);
	return price;
}

STEP void cache_customer(int customer)
{
	if (!customers[customer])
		free(atomic_exchange(&customers[customer], calloc(1, 64 << 10)));
}

STEP struct order *parse_order(int id)
{
	struct order *order = calloc(1, sizeof(*order));
	check(order != NULL, "calloc");
	*order = (struct order){ .id = id, .product = id % PRODUCTS, .quantity = id % 13 };
	return order;
}

STEP void write_ledger(const struct order *order)
{
	check(write(ledger, order->receipt, sizeof(order->receipt)) > 0, "write");
	if (order->id % ORDERS_PER_BATCH == 0)
		check(fsync(ledger) == 0, "fsync");
}

STEP void handle_order(int id)
{
	struct order *order = parse_order(id);
	if (order->quantity == 0) {
		tracelight_event("orders:rejected", (id, id), (reason, "nothing ordered"));
		return;
	}
	cache_customer(id % CUSTOMERS);
	unsigned total = order->quantity * look_up_price(order->product);
	snprintf(order->receipt, sizeof(order->receipt), "order %d: %u\n", id, total);
	write_ledger(order);
	free(order);
}

static void *serve(void *name)
{
	pthread_setname_np(pthread_self(), name);
	for (int id; (id = ++orders_taken) <= order_count; usleep(1000)) {
		tracelight_span_begin("orders:request", id);
		handle_order(id);
		tracelight_span_end("orders:request", id);
	}
	return NULL;
}

int main(int argc, char **argv)
{
	order_count = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1000;
	ledger = open("ledger.dat", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0644);
	check(ledger >= 0, "ledger.dat");

	pthread_t workers[WORKERS];
	for (int i = 0; i < WORKERS; i++)
		pthread_create(&workers[i], NULL, serve, "worker");
	while (orders_taken < order_count) {
		usleep(50000);
		refresh_prices();
	}
	for (int i = 0; i < WORKERS; i++)
		pthread_join(workers[i], NULL);
	return 0;
}
