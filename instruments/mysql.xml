<dtracelet name="MySQL Monitor" mode="pid">
  <icon name="mysql"/>
  <description>Each statement's text, command and duration in a MariaDB server</description>

  <validation><![CDATA[
    . ./common_validation.sh
    validate_dtrace dtrace_kernel dtrace_proc || exit 1
  ]]></validation>

  <!-- MariaDB has no static probes, but it exports these functions. -->
  <script><![CDATA[
    #pragma D option strsize=4096

    enum { USE = 2, QUERY = 3, PREPARE = 22 };

    string prepared[uintptr_t];
    self string statement;

    /* dispatch_command(command, thd, packet, length, ...) */
    pid$1:a.out:_Z16dispatch_command*:entry
    {
        self->command = (int)arg0;
        self->statement = self->command == USE || self->command == QUERY ||
                          self->command == PREPARE ? copyinstr(arg2, (uint32_t)arg3) : "";
        self->begin = timestamp;
    }

    /* A client executes a prepared statement by its number, so its text is kept for then. */
    pid$1:a.out:_ZN18Prepared_statement7prepareEPKcj:entry
    {
        prepared[arg0] = copyinstr(arg1, (uint32_t)arg2);
    }

    pid$1:a.out:_ZN18Prepared_statement7executeEP6Stringb:entry
    /self->begin && self->command != QUERY/
    {
        self->statement = prepared[arg0];
    }

    pid$1:a.out:_ZN18Prepared_statementD1Ev:entry
    {
        prepared[arg0] = 0;
    }

    pid$1:a.out:_Z16dispatch_command*:return
    /self->begin/
    {
        printf("1 %d \"%s\" \"%s\" %d %d\n", self->command,
               toupper(strtok(substr(self->statement, 0, 32), " \t\r\n(;")), self->statement,
               self->begin, timestamp - self->begin);
        self->begin = self->command = 0;
        self->statement = 0;
    }
  ]]></script>

  <data>
    <profpckt kind="1" name="statement" uname="Statement">
      <field name="command" uname="Command" type="INT32">
        <state uname="Quit" value="1"/>
        <state uname="Init DB" value="2"/>
        <state uname="Query" value="3"/>
        <state uname="Field List" value="4"/>
        <state uname="Refresh" value="7"/>
        <state uname="Shutdown" value="8"/>
        <state uname="Statistics" value="9"/>
        <state uname="Kill" value="12"/>
        <state uname="Ping" value="14"/>
        <state uname="Change user" value="17"/>
        <state uname="Binlog Dump" value="18"/>
        <state uname="Prepare" value="22"/>
        <state uname="Execute" value="23"/>
        <state uname="Long Data" value="24"/>
        <state uname="Close stmt" value="25"/>
        <state uname="Reset stmt" value="26"/>
        <state uname="Set option" value="27"/>
        <state uname="Fetch" value="28"/>
        <state uname="Reset connection" value="31"/>
        <state uname="Bulk execute" value="250"/>
      </field>
      <field name="verb" uname="SQL command" type="STRING"/>
      <field name="text" uname="Statement" type="STRING"/>
      <field name="begin_ns" type="UINT64" noshow="1"/>
      <field name="duration_ns" uname="Duration (ns)" type="UINT64"/>
    </profpckt>
  </data>

  <vis type="Timeline">
    <timestamp value="begin_ns"/>
    <graph key="vtid">
      <color value="verb"/>
      <duration value="duration_ns"/>
    </graph>
  </vis>
</dtracelet>
