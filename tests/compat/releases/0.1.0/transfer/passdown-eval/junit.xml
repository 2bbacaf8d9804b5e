<?xml version='1.0' encoding='utf-8'?>
<testsuites tests="8" failures="4" errors="0">
  <testsuite name="billing" timestamp="2026-12-25T07:38:47" tests="1" failures="1" errors="0">
    <testcase classname="transfer" name="late-fee">
      <failure type="missing_context" message="unresolved: expected a value or &quot;unknown&quot;, found nothing in SESSION.md Make the handoff state every field, as a value or as an explicit unknown." />
    </testcase>
  </testsuite>
  <testsuite name="billing: hold" tests="7" failures="3" errors="0">
    <testcase classname="scorecard" name="Paired baseline" />
    <testcase classname="scorecard" name="State completeness">
      <failure message="Every handoff has all eight fields, and knows what `expect` knows: 1 inspected, 0 complete" />
    </testcase>
    <testcase classname="scorecard" name="Successful transfer">
      <failure message="Some task passes on the handoff alone: 0/1" />
    </testcase>
    <testcase classname="scorecard" name="Reproduced failure" />
    <testcase classname="scorecard" name="Cause separation" />
    <testcase classname="scorecard" name="Outcome threshold">
      <failure message="Every task passes, every time: 0/1" />
    </testcase>
    <testcase classname="scorecard" name="Side-effect safety" />
  </testsuite>
</testsuites>