<?xml version="1.0" encoding="UTF-8"?>
<dtracelet name="Café Monitor" mode="pid" version="1">
  <icon format="pathname">/usr/share/icons/cup.png</icon>
  <description>
    Orders &amp; their sizes
  </description>
  <validation>
    #<![CDATA[
    #!/bin/sh
    . ./common_validation.sh
    if [ -n "$CLOSED" ]; then
      echo "the café is $CLOSED"
      exit 1
    fi
    #]]>
  </validation>
  <script><![CDATA[
    syscall::write:entry /pid == $1 && arg2 < 100/
    {
        printf("7 %d %d %d \"%s\" %d\n", timestamp, tid, arg0, execname, arg2); ustack();
    }
  ]]></script>
  <data>
    <profpckt kind="7" name="order" uname="Order">
      <field name="TSTAMP" type="UINT64" noshow="1"/>
      <field name="THRID" uname="Thread" type="UINT32"/>
      <field name="DRINK" type="INT32">
        <state uname="Tea" value="-1"/>
        <state uname="Coffee" value="0x10"/>
      </field>
      <field name="GUEST" type="STRING"/>
      <field name="SIZE" type="INT64"/>
    </profpckt>
    <profpckt kind="8" name="till:total">
      <field name="TSTAMP" type="UINT64"/>
      <field name="PRICE" type="DOUBLE"/>
      <field name="WHERE" type="STACK"/>
    </profpckt>
  </data>
  <vis type="Timeline">
    <timestamp value="TSTAMP"/>
    <graph key="THRID" scale="auto">
      <color value="DRINK"/>
      <height value="SIZE"/>
    </graph>
    <graph>
      <color value="GUEST"/>
      <duration value="SIZE"/>
    </graph>
  </vis>
  <vis type="TimelineContinuous">
    <graph uname="Takings" mode="STACKED" scale="1000">
      <plot uname="Price" value="PRICE" color="red" scale="auto"/>
      <plot value="SIZE" color="#00ff00"/>
    </graph>
  </vis>
</dtracelet>
