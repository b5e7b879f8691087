<dtracelet name="Read/Write Monitor">
  <icon name="read-write"/>
  <description>Each read, write and sync: thread, file, bytes, time taken and stack</description>

  <validation><![CDATA[
    . ./common_validation.sh
    validate_dtrace dtrace_kernel dtrace_proc || exit 1
  ]]></validation>

  <script><![CDATA[
    #pragma D option strsize=1024

    enum { READ, WRITE, SYNC };

    self int operation, fd, source_fd;

    syscall::read:entry, syscall::readv:entry, syscall::pread64:entry, syscall::preadv*:entry,
    syscall::recvfrom:entry, syscall::recvmsg:entry
    {
        self->operation = READ;
        self->fd = arg0;
        self->begin = timestamp;
    }

    syscall::write:entry, syscall::writev:entry, syscall::pwrite*:entry,
    syscall::sendto:entry, syscall::sendmsg:entry
    {
        self->operation = WRITE;
        self->fd = arg0;
        self->begin = timestamp;
    }

    syscall::fsync:entry, syscall::fdatasync:entry, syscall::syncfs:entry,
    syscall::sync_file_range:entry
    {
        self->operation = SYNC;
        self->fd = arg0;
        self->begin = timestamp;
    }

    syscall::sync:entry, syscall::msync:entry
    {
        self->operation = SYNC;
        self->fd = -1;
        self->begin = timestamp;
    }

    /* A copy inside the kernel is a read that takes no time, and a write. */
    syscall::sendfile*:entry
    {
        self->source_fd = arg1;
        self->fd = arg0;
    }

    syscall::copy_file_range:entry, syscall::splice:entry
    {
        self->source_fd = arg0;
        self->fd = arg2;
    }

    syscall::sendfile*:entry, syscall::copy_file_range:entry, syscall::splice:entry
    {
        self->operation = WRITE;
        self->begin = timestamp;
    }

    syscall::sendfile*:return, syscall::copy_file_range:return, syscall::splice:return
    /self->begin && !errno/
    {
        printf("1 %d %d \"%s\" %d 0 %d 0\n", READ, self->source_fd,
               fds[self->source_fd].fi_pathname, arg0, self->begin);
        ustack();
        self->source_fd = 0;
    }

    syscall::read:return, syscall::readv:return, syscall::pread64:return, syscall::preadv*:return,
    syscall::recvfrom:return, syscall::recvmsg:return,
    syscall::write:return, syscall::writev:return, syscall::pwrite*:return,
    syscall::sendto:return, syscall::sendmsg:return,
    syscall::fsync:return, syscall::fdatasync:return, syscall::syncfs:return,
    syscall::sync_file_range:return, syscall::sync:return, syscall::msync:return,
    syscall::sendfile*:return, syscall::copy_file_range:return, syscall::splice:return
    /self->begin/
    {
        printf("1 %d %d \"%s\" %d %d %d %d\n", self->operation, self->fd,
               self->fd < 0 ? "" : fds[self->fd].fi_pathname, errno ? 0 : arg0, errno,
               self->begin, timestamp - self->begin);
        ustack();
        self->begin = 0;
    }
  ]]></script>

  <data>
    <profpckt kind="1" name="io" uname="I/O">
      <field name="operation" uname="Operation" type="INT32">
        <state uname="Read" value="0"/>
        <state uname="Write" value="1"/>
        <state uname="Sync" value="2"/>
      </field>
      <field name="fd" uname="Descriptor" type="INT32"/>
      <field name="file" uname="File" type="STRING"/>
      <field name="bytes" uname="Bytes" type="UINT64"/>
      <field name="error" uname="Error number" type="INT32"/>
      <field name="begin_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Time taken (ns)" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <timestamp value="begin_ns"/>
    <graph key="vtid">
      <color value="operation"/>
      <height value="bytes"/>
      <duration value="duration_ns"/>
    </graph>
  </vis>
</dtracelet>
