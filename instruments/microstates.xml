<dtracelet name="Microstate Accounting">
  <description>
    Each thread's time: user, system, waiting for a CPU, page fault, I/O, lock and sleep
  </description>
  <collector name="microstates"/>

  <data>
    <!-- The states are percentages of the period. -->
    <profpckt kind="1" name="microstates:sample" uname="Microstates">
      <field name="since_ns" type="UINT64" noshow="1"/>
      <field name="period_ns" uname="Period" type="UINT64"/>
      <field name="user" uname="User (%)" type="DOUBLE"/>
      <field name="system" uname="System (%)" type="DOUBLE"/>
      <field name="cpu_wait" uname="Waiting for a CPU (%)" type="DOUBLE"/>
      <field name="page_fault" uname="Page fault (%)" type="DOUBLE"/>
      <field name="io" uname="I/O (%)" type="DOUBLE"/>
      <field name="lock" uname="Lock (%)" type="DOUBLE"/>
      <field name="sleep" uname="Sleep (%)" type="DOUBLE"/>
    </profpckt>
  </data>

  <vis type="TimelineContinuous">
    <timestamp value="since_ns"/>
    <graph key="vtid" mode="STACKED" scale="100">
      <plot uname="User" value="user" color="green"/>
      <plot uname="System" value="system" color="blue"/>
      <plot uname="Waiting for a CPU" value="cpu_wait" color="orange"/>
      <plot uname="Page fault" value="page_fault" color="purple"/>
      <plot uname="I/O" value="io" color="cyan"/>
      <plot uname="Lock" value="lock" color="red"/>
      <plot uname="Sleep" value="sleep" color="silver"/>
    </graph>
  </vis>
</dtracelet>
