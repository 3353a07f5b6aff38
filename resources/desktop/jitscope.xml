<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="application/x-jitscope-session">
    <comment>jitscope session</comment>
    <icon name="jitscope"/>
    <sub-class-of type="application/vnd.sqlite3"/>
    <glob pattern="*.jitscope"/>
    <!-- SQLite's application_id tells a session under any name. -->
    <magic priority="60">
      <match type="string" offset="0" value="SQLite format 3">
        <match type="string" offset="68" value="JITS"/>
      </match>
    </magic>
  </mime-type>
</mime-info>
