/*
 * Unix stream sockets between one user's processes, such as a command and the daemon. The functions
 * that make a socket return it with O_CLOEXEC, or else -1 with errno set.
 */
#pragma once

#include "base/error.h"

#include <sys/socket.h>
#include <sys/un.h>

/** The file `socket` in a folder. It fits however long the folder's path is, while that is open. */
struct sockaddr_un unix_address_in(int folder);

/** A name in the abstract namespace, which leaves no file behind but is open to every user. */
struct sockaddr_un unix_address_abstract(const char *name);

/** `flags` is 0 or SOCK_NONBLOCK. */
int unix_listen(struct sockaddr_un address, int flags);
int unix_connect(struct sockaddr_un address);

/** Fails unless the process at the other end is our own user's. */
struct error *peer_check(int connection);
