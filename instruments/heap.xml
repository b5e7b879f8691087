<dtracelet name="Heap Monitor" mode="pid">
  <description>
    Memory in use over time; the peak, leaks and growth by stack, for malloc, new and mmap
  </description>
  <collector name="heap"/>

  <!-- The helper writes this, beside an event for each call. -->
  <data>
    <profpckt kind="1" name="heap:usage" uname="Heap">
      <field name="in_use_bytes" uname="Memory in use" type="UINT64"/>
      <field name="data_segment_bytes" uname="Data segment size" type="UINT64"/>
    </profpckt>
  </data>

  <vis type="TimelineContinuous">
    <graph key="vpid" mode="OVERLAY" scale="auto">
      <plot uname="Memory in use" value="in_use_bytes" color="red"/>
      <plot uname="Data segment size" value="data_segment_bytes" color="green"/>
    </graph>
  </vis>
</dtracelet>
