<dtracelet name="Java Ticker" mode="pid">
  <description>Java stack samples of each running thread, with class, method and line</description>
  <collector name="java-ticker"/>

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
