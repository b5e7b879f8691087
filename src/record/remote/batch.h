/* What both ends know of the reply to `pull`: pieces of a trace's files, compressed together. */
#pragma once

/** The agent's aim, before compression. */
#define BATCH_SIZE (4U << 20)

/** What a client accepts. */
#define BATCH_LIMIT (16U << 20)
