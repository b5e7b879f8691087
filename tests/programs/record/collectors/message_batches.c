/* Sends messages of 1 to 100 bytes in one call, receives them in another, and writes 7 more. */
#include "helpers.h"

#include <sys/socket.h>

#define COUNT 100

int main(void)
{
	static char bytes[COUNT];
	static struct iovec parts[COUNT];
	static struct mmsghdr messages[COUNT];
	int ends[2];
	CHECK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) == 0);
	for (int i = 0; i < COUNT; i++) {
		parts[i] = (struct iovec){ bytes, i + 1 };
		messages[i].msg_hdr = (struct msghdr){ .msg_iov = &parts[i], .msg_iovlen = 1 };
	}
	CHECK(sendmmsg(ends[0], messages, COUNT, 0) == COUNT);
	CHECK(recvmmsg(ends[1], messages, COUNT, 0, NULL) == COUNT);
	CHECK(write(ends[0], bytes, 7) == 7);
	return 0;
}
