<dtracelet name="Off-CPU">
  <icon name="off-cpu"/>
  <description>The stack at which a thread blocked, and for how long</description>

  <validation><![CDATA[
    . ./common_validation.sh
    validate_dtrace dtrace_kernel dtrace_proc || exit 1
  ]]></validation>

  <!-- The stack is taken as the thread leaves its CPU: its memory is not mapped as it comes back. -->
  <script><![CDATA[
    self uint64_t begin;

    sched:::off-cpu
    {
        self->begin = 0;
    }

    sched:::off-cpu
    /curlwpsinfo->pr_state == SSLEEP/
    {
        self->begin = timestamp;
        ustack();
    }

    sched:::on-cpu
    /self->begin/
    {
        printf("1 %d %d\n", self->begin, timestamp - self->begin);
        self->begin = 0;
    }
  ]]></script>

  <data>
    <profpckt kind="1" name="block" uname="Blocked">
      <field name="begin_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Time off the CPU (ns)" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <timestamp value="begin_ns"/>
    <graph key="vtid">
      <color value="stack"/>
      <duration value="duration_ns"/>
    </graph>
  </vis>
</dtracelet>
