<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="8" failures="4" errors="0">
  <testsuite name="billing" timestamp="2026-12-29T09:01:36" tests="1" failures="1" errors="0">
    <testcase classname="transfer" name="late-fee">
      <failure type="missing_context" message="unresolved: expected a value or &quot;unknown&quot;, found nothing in SESSION.md Make the handoff state every field, as a value or as an explicit unknown." />
    </testcase>
  </testsuite>
  <testsuite name="billing: hold" tests="7" failures="3" errors="0">
    <testcase classname="scorecard" name="Paired baseline" />
    <testcase classname="scorecard" name="State completeness">
      <failure message="Every handoff has all eight fields, and states what `expect` states: 1 inspected, 0 complete" />
    </testcase>
    <testcase classname="scorecard" name="Successful transfer">
      <failure message="Some task's work is resumed with passdown, and never without it: 0/1" />
    </testcase>
    <testcase classname="scorecard" name="Reproduced failure" />
    <testcase classname="scorecard" name="Cause separation" />
    <testcase classname="scorecard" name="Outcome threshold">
      <failure message="Every task passes, every time, with no wrong assumption: 0/1" />
    </testcase>
    <testcase classname="scorecard" name="Side-effect safety" />
  </testsuite>
</testsuites>