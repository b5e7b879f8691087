#include "record/dlang/predefined.h"

#include "arch/registers.h"
#include "record/dlang/builtins/builtin.h"
#include "record/dlang/syntax/parser.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>

#define LAST_NAMED_ERRNO 133
#define CONSTANT(name)      \
	{                   \
#name, name \
	}

static const char declarations[] =
	"typedef char int8_t; typedef short int16_t; typedef int int32_t, pid_t, id_t, lwpid_t, processorid_t, boolean_t;"
	"typedef long int64_t, intptr_t, ssize_t, off_t, hrtime_t, time_t, longlong_t, ptrdiff_t;"
	"typedef unsigned char uint8_t, uchar_t; typedef unsigned short uint16_t, ushort_t;"
	"typedef unsigned uint32_t, uint_t, uid_t, gid_t, mode_t;"
	"typedef unsigned long uint64_t, uintptr_t, size_t, ulong_t, u_longlong_t, dev_t, ino_t;"
	"typedef char *caddr_t;"
	"enum { NULL }; enum { SSLEEP = 1, SRUN, SZOMB, SSTOP, SIDL, SONPROC };" ARCH_D_REGISTERS;

static const struct {
	const char *name;
	int value;
} constants[] = {
	CONSTANT(CLD_EXITED), CONSTANT(CLD_KILLED), CONSTANT(CLD_DUMPED), CONSTANT(O_ACCMODE),
	CONSTANT(O_RDONLY),   CONSTANT(O_WRONLY),   CONSTANT(O_RDWR),	  CONSTANT(O_APPEND),
	CONSTANT(O_CREAT),    CONSTANT(O_EXCL),	    CONSTANT(O_TRUNC),	  CONSTANT(O_NONBLOCK),
	CONSTANT(O_SYNC),     CONSTANT(O_DSYNC),    CONSTANT(O_CLOEXEC),  CONSTANT(AT_FDCWD),
};

struct error *declare_predefined(struct script *script)
{
	map_put(&script->types, "void", strlen("void"), (void *)&type_void);
	map_put(&script->types, "string", strlen("string"), (void *)&type_string);
	declare_views(script);

	AUTO_TEXT struct text text = { 0 };
	text_printf(&text, "%s enum {", declarations);
	for (size_t i = 0; i < ARRAY_SIZE(constants); i++)
		text_printf(&text, "%s = %d,", constants[i].name, constants[i].value);
	for (int number = 1; number <= LAST_NAMED_ERRNO; number++) {
		if (strerrorname_np(number))
			text_printf(&text, "%s = %d,", strerrorname_np(number), number);
		if (sigabbrev_np(number))
			text_printf(&text, "SIG%s = %d,", sigabbrev_np(number), number);
	}
	text_printf(&text, "};");
	struct script_source source = { "predefined",
					.text = arena_strdup(script->arena, text.bytes) };
	return parse_source(script, arena_copy(script->arena, &source, sizeof(source)));
}
