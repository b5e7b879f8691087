/*
 * The unpacker: the child process that a command starts to open a pack. trace/pack_file.h says what
 * it is given and what it answers.
 */
#pragma once

/** `name` is the pack's, for messages. Returns once the command has no more need of it. */
void unpacker_run(const char *name, const char *entry_name);
