<dtracelet name="Lock Monitor" mode="pid">
  <description>
    Waits for contended locks, with who held them and where; condition waits apart
  </description>
  <collector name="locks"/>

  <!-- The helper writes each of these when it is over. -->
  <data>
    <profpckt kind="1" name="locks:wait" uname="Waiting for a lock">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="since_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Duration" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
    <profpckt kind="2" name="locks:hold" uname="Holding up others">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="since_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Duration" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
    <profpckt kind="3" name="locks:idle" uname="Idle on a condition">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="since_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Duration" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <timestamp value="since_ns"/>
    <graph key="vtid">
      <duration value="duration_ns"/>
    </graph>
  </vis>
</dtracelet>
