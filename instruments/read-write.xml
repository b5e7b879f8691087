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

    /* A call's arguments are still in their registers as it returns, so only its time is kept. */
    syscall::read:entry, syscall::readv:entry, syscall::pread*:entry,
    syscall::recvfrom:entry, syscall::recv*msg:entry,
    syscall::write:entry, syscall::writev:entry, syscall::pwrite*:entry,
    syscall::sendto:entry, syscall::send*msg:entry, syscall::*sync*:entry,
    syscall::sendfile*:entry, syscall::copy_file_range:entry, syscall::splice:entry
    {
        self->begin = timestamp;
    }

    syscall::read:return, syscall::readv:return, syscall::pread*:return,
    syscall::recvfrom:return, syscall::recv*msg:return
    {
        this->operation = READ;
        this->fd = (int)uregs[R_SYSARG0];
    }

    syscall::write:return, syscall::writev:return, syscall::pwrite*:return,
    syscall::sendto:return, syscall::send*msg:return
    {
        this->operation = WRITE;
        this->fd = (int)uregs[R_SYSARG0];
    }

    /* These return a number of messages. */
    syscall::recvmmsg:return, syscall::sendmmsg:return
    {
        this->is_batch = 1;
    }

    syscall::*sync*:return
    {
        this->operation = SYNC;
        this->fd = probefunc == "sync" || probefunc == "msync" ? -1 : (int)uregs[R_SYSARG0];
    }

    /* A copy inside the kernel is a read that takes no time, and a write. */
    syscall::sendfile*:return
    {
        this->operation = WRITE;
        this->source_fd = (int)uregs[R_SYSARG1];
        this->fd = (int)uregs[R_SYSARG0];
    }

    syscall::copy_file_range:return, syscall::splice:return
    {
        this->operation = WRITE;
        this->source_fd = (int)uregs[R_SYSARG0];
        this->fd = (int)uregs[R_SYSARG2];
    }

    syscall::sendfile*:return, syscall::copy_file_range:return, syscall::splice:return
    /self->begin && !errno/
    {
        printf("1 %d %d \"%s\" %d %d %d %d\n", READ, this->source_fd,
               fds[this->source_fd].fi_pathname, arg0, 0, self->begin, 0);
        ustack();
    }

    syscall::read:return, syscall::readv:return, syscall::pread*:return,
    syscall::recvfrom:return, syscall::recv*msg:return,
    syscall::write:return, syscall::writev:return, syscall::pwrite*:return,
    syscall::sendto:return, syscall::send*msg:return, syscall::*sync*:return,
    syscall::sendfile*:return, syscall::copy_file_range:return, syscall::splice:return
    /(this->begin = self->begin)/
    {
        self->begin = 0;
        this->bytes = errno ? 0 : this->is_batch ? mmsgsize(uregs[R_SYSARG1], arg0) : arg0;
        this->is_batch = 0;
        printf("1 %d %d \"%s\" %d %d %d %d\n", this->operation, this->fd,
               this->fd < 0 ? "" : fds[this->fd].fi_pathname, this->bytes, errno,
               this->begin, timestamp - this->begin);
        ustack();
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
