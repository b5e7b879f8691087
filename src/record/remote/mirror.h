/*
 * Our copy of a trace on another host. Whatever the agent sends, only regular files and folders are
 * made, all below the root, and files only grow.
 */
#pragma once

#include "record/remote/wire.h"

/** The size of each file, by its path: the `have` of a `pull`. */
struct error *mirror_sizes(const char *root, json_object *sizes);

/**
 * Add the pieces of a `pull` result. One that is there already is passed over, and one that cannot
 * be written whole is taken back. `root` is for messages.
 */
struct error *mirror_apply(int folder, const char *root, const struct wire_frame *batch);
