/* Opens the programs and libraries in which the pid and USDT providers look for their probes. */
#pragma once

#include "record/dlang/providers/provider.h"
#include "symbols/elf_file.h"
#include "symbols/mapping.h"

struct file_symbol {
	const char *name;
	uint64_t address, size;
	uint64_t resolver; /* of an indirect function, whose address is that of the chosen code */
	bool is_function;
	bool is_inner; /* an indirect function's code, or known only from a debug file */
};

/* Open until the script is freed, so a probe goes into the very file that was read. */
struct probed_file {
	int fd;
	Elf *elf;
	const char *path, *module; /* as its process has it, and the last part of that */
	bool is_stripped, is_go;
	/* After file_need_symbols(). */
	struct code_file *code;		    /* may be NULL */
	VECTOR(struct file_symbol) symbols; /* by address, and a function's plainest name first */
};

struct mapped_file {
	struct probed_file *file;
	struct mapping mapping; /* with the file's path */
};

typedef VECTOR(struct mapped_file) mapped_file_vector;

/** Add one for each mapping of code that the process has now. */
void process_list_files(struct script *script, pid_t pid, mapped_file_vector *files);
void file_need_symbols(struct arena *arena, struct probed_file *file);

struct process_search {
	struct search search;
	const struct probed_file *file;
	pid_t pid;
	bool is_program;
};

void offer_pid(struct process_search *search);
void offer_usdt(struct process_search *search);

/** Fill in the probe's place from one of the file's addresses, and take it. */
void process_search_take(struct process_search *search, struct probe *probe, uint64_t address);
