<dtracelet name="Lock Monitor" mode="pid">
  <description>
    Waits for contended locks, with who held them and where; condition waits apart
  </description>
  <collector name="locks"/>

  <!-- The helper writes each of these when it is over. -->
  <data>
    <profpckt kind="1" name="locks:wait" uname="Wait for a lock">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="wait_ns" uname="Waited" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
    <profpckt kind="2" name="locks:hold" uname="Hold that others waited for">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="hold_ns" uname="Held" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
    <profpckt kind="3" name="locks:idle" uname="Wait for a condition">
      <field name="lock" uname="Address" type="UINT64"/>
      <field name="idle_ns" uname="Waited" type="UINT64"/>
      <field name="stack" uname="Stack" type="STACK"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <graph uname="Waiting" key="vtid">
      <color value="lock"/>
      <duration value="wait_ns"/>
    </graph>
    <graph uname="Holding" key="vtid">
      <color value="lock"/>
      <duration value="hold_ns"/>
    </graph>
    <graph uname="Idle" key="vtid">
      <color value="lock"/>
      <duration value="idle_ns"/>
    </graph>
  </vis>
</dtracelet>
