<!-- One of each display, as DLight's manual writes them, on tests/programs/shop.c. -->
<dtracelet name="Till" mode="pid">
  <validation>. ./common_validation.sh; validate_dtrace dtrace_kernel</validation>
  <script><![CDATA[
    syscall::write:entry
    /pid == $1/
    {
        total += arg2;
        printf("1 %d %d %d %d\n", timestamp, tid, arg2 % 2, arg2);
        printf("2 %d %d\n", timestamp, tid);
        ustack();
        printf("3 %d %d %d\n", timestamp, total, 1000);
    }

    syscall::clock_nanosleep:entry /pid == $1/ { self->begin = timestamp; }
    syscall::clock_nanosleep:return
    /self->begin/
    {
        printf("4 %d \"nap\" %d\n", self->begin, timestamp - self->begin);
    }
  ]]></script>
  <data>
    <profpckt kind="1" name="receipt">
      <field name="TSTAMP" type="UINT64" noshow="1"/>
      <field name="THRID" type="UINT32" noshow="1"/>
      <field name="PARITY" uname="Parity" type="INT32">
        <state uname="Even" value="0"/>
        <state uname="Odd" value="1"/>
      </field>
      <field name="NBYTES" uname="Size" type="INT32"/>
    </profpckt>
    <profpckt kind="2" name="place">
      <field name="TSTAMP" type="UINT64"/>
      <field name="THRID" type="UINT32"/>
      <field name="USTACK" type="STACK"/>
    </profpckt>
    <profpckt kind="3" name="paper">
      <field name="TSTAMP" type="UINT64"/>
      <field name="USED" type="UINT64"/>
      <field name="SPARE" type="UINT64"/>
    </profpckt>
    <profpckt kind="4" name="pause">
      <field name="TSTAMP" type="UINT64"/>
      <field name="WHAT" type="STRING"/>
      <field name="DURATION" type="UINT64"/>
    </profpckt>
  </data>
  <vis type="Timeline">
    <timestamp value="TSTAMP"/>
    <graph uname="Bars"><color value="PARITY"/><height value="NBYTES"/></graph>
    <graph key="THRID"><color value="USTACK"/></graph>
    <graph uname="Durations"><color value="WHAT"/><duration value="DURATION"/></graph>
  </vis>
  <vis type="TimelineContinuous">
    <timestamp value="TSTAMP"/>
    <graph uname="Overlay" mode="OVERLAY" scale="10000">
      <plot uname="Used" value="USED" color="red"/>
      <plot uname="Spare" value="SPARE" color="green"/>
    </graph>
    <graph uname="Stacked" mode="STACKED" scale="auto">
      <plot uname="Used" value="USED" color="red"/>
      <plot uname="Spare" value="SPARE" color="green"/>
    </graph>
  </vis>
</dtracelet>
