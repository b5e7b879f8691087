/* Our number formatting against printf's. */
#include "base/format/number.h"

#include "support/unit.h"

#include <inttypes.h>
#include <math.h>

#define assert_like_printf(call, ...)              \
	do {                                       \
		char ours[128], theirs[128];       \
		char *out = ours;                  \
		*(call) = '\0';                    \
		sprintf(theirs, __VA_ARGS__);      \
		assert_string_equal(ours, theirs); \
	} while (0)

static void check_integer(uint64_t number)
{
	assert_like_printf(put_unsigned(out, number), "%" PRIu64, number);
	assert_like_printf(put_signed(out, (int64_t)-number), "%" PRId64, (int64_t)-number);
	assert_like_printf(put_hex(out, number), "%" PRIX64, number);
	assert_like_printf(put_power_of_two(out, number, 3, 0), "%" PRIo64, number);
	assert_like_printf(put_padded(out, number, 12), "%012" PRIu64, number);
	assert_like_printf(put_9_digits(out, number % NS_PER_SEC), "%09llu", number % NS_PER_SEC);
}

static void test_integers(void **state)
{
	(void)state;
	uint64_t seed = 1;
	for (uint64_t power = 1, i = 0; i < 20; i++, power *= 10) {
		check_integer(power - 1);
		check_integer(power);
	}
	check_integer(UINT64_MAX);
	check_integer(1ULL << 63);
	for (int i = 0; i < 50000; i++)
		check_integer(random_next(&seed) >> i % 64);
}

static void check_float_and_neighbours(double middle)
{
	const double numbers[] = { middle, -nextafter(middle, 0), nextafter(middle, INFINITY) };
	for (size_t i = 0; i < ARRAY_SIZE(numbers); i++)
		assert_like_printf(put_general(out, numbers[i]), "%g", numbers[i]);
}

/* The fewest decimals that read back, within 15 digits and 18 decimals; else 17 digits. */
static void check_exact(double number)
{
	char text[64];
	for (int decimals = 0; decimals <= 18 && fabs(number) * pow(10, decimals) < 1e15;
	     decimals++) {
		sprintf(text, "%.*f", decimals, number);
		if (strtod(text, NULL) == number) {
			assert_like_printf(put_exact(out, number), "%s%s", text,
					   decimals ? "" : ".0");
			return;
		}
	}
	if (isfinite(number))
		assert_like_printf(put_exact(out, number), "%.17g", number);
}

static void test_floats(void **state)
{
	(void)state;
	uint64_t seed = 2;
	check_float_and_neighbours(0);
	check_float_and_neighbours(NAN);
	check_float_and_neighbours(INFINITY);
	for (int exponent = -100; exponent <= 100; exponent++) {
		check_float_and_neighbours(ldexp(1, exponent));
		check_float_and_neighbours(pow(10, exponent));
		check_float_and_neighbours(9.999995 * pow(10, exponent));
		for (int side = -1; side <= 1; side++) {
			check_exact(nextafter(pow(10, exponent), pow(10, exponent + side)));
			check_exact(-nextafter(ldexp(1, exponent), ldexp(1, exponent + side)));
		}
	}
	for (int i = 0; i < 50000; i++) {
		double scale = pow(10, i % 50 - 25), any;
		// Halfway between two results, where the rounding of a product could mislead.
		check_float_and_neighbours(((double)(random_next(&seed) % 1000000) + 0.5) * scale);
		check_float_and_neighbours((double)(random_next(&seed) % 10000000) /
					   pow(10, i % 8));
		memcpy(&any, &(uint64_t){ random_next(&seed) }, sizeof(any));
		check_float_and_neighbours(any);

		check_exact(any);
		check_exact((double)(int32_t)random_next(&seed) / scale);
		check_exact(ldexp((double)(random_next(&seed) >> (i % 61)), -(i % 83)));
	}
	assert_like_printf(put_exact(out, -0.001), "-0.001");
	assert_like_printf(put_exact(out, -0.0), "-0.0");
	assert_like_printf(put_exact(out, 3), "3.0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(test_integers),
		cmocka_unit_test(test_floats),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
