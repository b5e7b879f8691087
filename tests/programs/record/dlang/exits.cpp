// Functions that end in each way that there is. The argument says which of them to call.
#include <csetjmp>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <ucontext.h>
#include <unistd.h>

// GCC builds this, but clang lints it.
#ifdef __clang__
#define PROBED static
#else
#define PROBED extern "C" __attribute__((noipa))
#endif

static std::jmp_buf back;
static ucontext_t inside, outside;
static volatile long sink;

PROBED long thrower(long n)
{
	if (n % 2)
		throw std::runtime_error("odd");
	return n;
}

PROBED long to_thrower(long n)
{
	return thrower(n + 2);
}

PROBED long catcher(long n)
{
	try {
		return 1 + to_thrower(n);
	} catch (const std::exception &) {
		return -1;
	}
}

PROBED long jumper(long n)
{
	if (n % 2)
		std::longjmp(back, 1);
	return n;
}

PROBED long yielder(long n)
{
	swapcontext(&inside, &outside);
	return n;
}

PROBED long resumer(long n)
{
	swapcontext(&outside, &inside);
	return n;
}

PROBED __attribute__((cold)) void rarely(long n)
{
	sink = n;
}

PROBED long with_cold(long n)
{
	if (n == 3) {
		rarely(n);
		return sink * 100;
	}
	return n;
}

PROBED long inner(long n)
{
	return n * 10;
}

PROBED long with_table(long n)
{
	switch (n) {
	case 0:
		return sink + 7;
	case 1:
		return inner(n);
	case 2:
		sink = 0;
		return 22;
	case 3:
		rarely(0);
		return sink + 33;
	case 4:
		return sink * 3 + 44;
	default:
		return -1;
	}
}

PROBED long middle(long n)
{
	return inner(n + 1);
}

PROBED long outer(long n)
{
	return middle(n + 1);
}

PROBED long to_library(const char *text)
{
	return std::strtol(text, nullptr, 10);
}

PROBED size_t to_indirect(const char *text)
{
	return std::strlen(text);
}

PROBED long through(long (*function)(long), long n)
{
	return function(n);
}

PROBED long is_odd(long n);

PROBED long is_even(long n)
{
	return n ? is_odd(n - 1) : 1;
}

PROBED long is_odd(long n)
{
	return n ? is_even(n - 1) : 0;
}

// A tail call on a condition, a function that runs into the next, data that looks like `ret`, and
// so on.
extern "C" long if_negative(long), runs_on(long), with_data(long), to_no_function(long),
	unsized(long);
asm(R"(
	.macro function name
	.type \name, @function
\name:
	.endm
	.text
	function if_negative
	test %rdi, %rdi
	jl inner
	mov %rdi, %rax
	ret
	.size if_negative, . - if_negative
	function runs_on
	mov $1, %edi
	.size runs_on, . - runs_on
	function with_data
	lea 1f(%rip), %rax
	jmp 2f
1:	.byte 0xc3, 0xc3
2:	movzbl (%rax, %rdi), %eax
	ret
	.size with_data, . - with_data
	function unsized
	lea 9(%rdi), %rax
	ret
	function to_no_function
	jmp 1f
	.size to_no_function, . - to_no_function
1:	lea 5(%rdi), %rax
	ret
)");

static long unwind()
{
	volatile long sum = 0;
	for (volatile long n = 0; n < 4; n = n + 1) {
		sum = sum + catcher(n);
		if (!setjmp(back))
			sum = sum + jumper(n);
	}
	return sum;
}

static long switch_stacks()
{
	static char stack[1 << 16];
	getcontext(&inside);
	inside.uc_stack = { stack, 0, sizeof(stack) };
	inside.uc_link = &outside;
	makecontext(
		&inside, [] { sink = yielder(5); }, 0);
	long sum = resumer(1);
	sum += resumer(2);
	return sum + sink;
}

static long branch()
{
	long sum = 0;
	for (long n = 0; n < 6; n++)
		sum += with_table(n);
	sum += with_cold(2);
	return sum + with_cold(3);
}

static long call_tails()
{
	long sum = outer(1);
	sum += inner(7);
	sum += to_library("42");
	sum += to_indirect("seven");
	sum += if_negative(4);
	sum += if_negative(-4);
	sum += unsized(0);
	sum += runs_on(0);
	return sum + with_data(0);
}

// One call site reaches a function first by way of a tail call that is never followed.
static long share_a_site()
{
	long (*volatile functions[])(long) = { to_no_function, inner, to_no_function, inner };
	long sum = 0;
	for (volatile int i = 0; i < 4; i = i + 1)
		sum += functions[i](i);
	return sum;
}

static long call_pointers()
{
	long count = 0;
	for (char line[8]; read(STDIN_FILENO, line, sizeof(line)) > 0; count++)
		through(inner, 6);
	return count;
}

int main(int, char **words)
{
	const struct {
		const char *name;
		long (*run)();
	} loads[] = {
		{ "unwind", unwind },
		{ "stacks", switch_stacks },
		{ "branches", branch },
		{ "tails", call_tails },
		{ "shared", share_a_site },
		{ "pointers", call_pointers },
		{ "mutual", [] { return is_even(1001); } },
	};
	for (const auto &load : loads)
		if (std::strcmp(load.name, words[1]) == 0)
			std::fprintf(stderr, "result %ld\n", load.run());
}
