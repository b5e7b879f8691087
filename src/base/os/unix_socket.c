#include "base/os/unix_socket.h"

#include "base/os/files.h"

#include <errno.h>

struct sockaddr_un unix_address_in(int folder)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/socket", fd_path(folder).text);
	return address;
}

struct sockaddr_un unix_address_abstract(const char *name)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	snprintf(address.sun_path + 1, sizeof(address.sun_path) - 1, "%s", name);
	return address;
}

int unix_listen(struct sockaddr_un address, int flags)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | flags, 0);
	if (fd < 0 || bind(fd, &address, sizeof(address)) < 0 || listen(fd, SOMAXCONN) < 0)
		return -1;
	return TAKE_FD(fd);
}

int unix_connect(struct sockaddr_un address)
{
	AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
	return fd < 0 || connect(fd, &address, sizeof(address)) < 0 ? -1 : TAKE_FD(fd);
}

struct error *peer_check(int connection)
{
	struct ucred peer;
	if (getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){ sizeof(peer) }) <
	    0)
		return error_os(errno, "asking who is at the other end of the socket");
	if (peer.uid != geteuid())
		return error_new(ERROR_FAILED,
				 "the other end of the socket belongs to user %u, not %u", peer.uid,
				 geteuid());
	return NULL;
}
