<dtracelet name="Clock Profiler">
  <description>Stack samples of each thread that is using a CPU</description>
  <collector name="clock-profiler"/>

  <data>
    <profpckt kind="1" name="sample" uname="Sample">
      <field name="stack" uname="Stack" type="STACK"/>
      <field name="period_ns" uname="CPU time" type="UINT64"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <graph key="vtid">
      <color value="stack"/>
    </graph>
  </vis>
</dtracelet>
