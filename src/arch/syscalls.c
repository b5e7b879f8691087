#include "arch/syscalls.h"

#include "arch/arch.h"
#include "base/near_names.h"

#include <string.h>

// clang-format off
#define S32(name)      { #name, 4, ARGUMENT_IN | ARGUMENT_SIGNED }
#define S64(name)      { #name, 8, ARGUMENT_IN | ARGUMENT_SIGNED }
#define U16(name)      { #name, 2, ARGUMENT_IN }
#define U32(name)      { #name, 4, ARGUMENT_IN }
#define U64(name)      { #name, 8, ARGUMENT_IN }
#define EITHER(name)   { #name, 8, ARGUMENT_IN | ARGUMENT_OUT }
#define HEX(name)      { #name, 8, ARGUMENT_IN | ARGUMENT_IN_HEX }
#define OUT(name)      { #name, 8, ARGUMENT_OUT | ARGUMENT_IN_HEX }
#define INOUT(name)    { #name, 8, ARGUMENT_IN | ARGUMENT_OUT | ARGUMENT_IN_HEX }
#define STRING(name)   { #name, 1, ARGUMENT_IN | ARGUMENT_IS_STRING }
#define SOCKADDR(name) { #name, 8, ARGUMENT_IN | ARGUMENT_IN_HEX | ARGUMENT_IS_SOCKADDR }
#define FD_PAIR(name)  { #name, 4, ARGUMENT_OUT | ARGUMENT_SIGNED | ARGUMENT_IS_FD_PAIR }
#define CALL(number, name, ...)             [number] = { #name, false, { __VA_ARGS__ } },
#define CALL_FOR_ADDRESS(number, name, ...) [number] = { #name, true, { __VA_ARGS__ } },
// clang-format on

static const struct syscall calls[] = {
#include ARCH_SYSCALLS
};

/* Where strace and the manual differ from the kernel. */
static const struct {
	const char *common, *kernel;
} aliases[] = {
	{ "stat", "newstat" },	     { "fstat", "newfstat" }, { "lstat", "newlstat" },
	{ "fstatat", "newfstatat" }, { "uname", "newuname" }, { "sendfile", "sendfile64" },
	{ "umount2", "umount" },     { "pread", "pread64" },  { "pwrite", "pwrite64" },
};

const struct syscall *syscall_find(uint32_t number)
{
	return number < ARRAY_SIZE(calls) && calls[number].name[0] ? &calls[number] : NULL;
}

const char *syscall_name(uint32_t number)
{
	return syscall_find(number) ? calls[number].name : NULL;
}

const char *syscall_kernel_name(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(aliases); i++)
		if (strcmp(name, aliases[i].common) == 0)
			return aliases[i].kernel;
	return name;
}

bool syscall_name_exists(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(calls); i++)
		if (calls[i].name[0] && strcmp(calls[i].name, name) == 0)
			return true;
	return strcmp(name, "unknown") == 0;
}

struct error *syscall_not_found(const char *pattern)
{
	AUTO_VECTOR string_vector names = { 0 };
	for (uint32_t number = 0; number < ARRAY_SIZE(calls); number++)
		if (syscall_name(number))
			vector_push(&names, syscall_name(number));
	AUTO_FREE char *near = near_names(pattern, &names);
	return error_new(ERROR_USAGE, "no system call is named '%s'%s%s", pattern,
			 near ? "; near names: " : "", near ?: "");
}
