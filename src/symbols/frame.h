/*
 * A frame is one line of a stack: a function, with its source line and its binary. A trace defines
 * each distinct frame and stack once, in an event of its own, and other events use their ids.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/** No string is NULL; one that is not known is empty. */
struct frame {
	const char *function; /* never empty: without a symbol, as in "libz.so.1+0x4a10" */
	const char *file;     /* of the source */
	const char *binary;
	uint64_t offset;	  /* the instruction's address in the binary, as objdump shows it */
	uint64_t function_offset; /* the same, from the start of its function; not in a trace */
	uint32_t line;		  /* 0 if unknown */
	bool is_inlined;	  /* into the next frame out */
};

#define NAMED_FRAME(name) ((struct frame){ .function = (name), .file = "", .binary = "" })

/* Frames that stand for no one function. */
#define FRAME_TRUNCATED "[truncated]"
#define FRAME_UNKNOWN "[unknown]"
#define FRAME_KERNEL "[kernel]"
#define FRAME_GENERATED "[generated code]"

#define FRAME_EVENT "tracelight:frame"
#define STACK_EVENT "tracelight:stack"

/* Ids fit a double, so JSON keeps them exact. */
#define STACK_ID_MASK ((1ULL << 53) - 1)

enum {
	/* Calls, beyond which a stack is cut. */
	STACK_CALL_LIMIT = 1024,
	/* With inlined functions. */
	STACK_FRAME_LIMIT = 4096,
};
