# The keys that 0.2.0 added to each output.
check:
  generatedAt: str
  kdoctorVersion: str
  findings[].advice[].summary: str
  findings[].advice[].command: str
  untested[].object.uid: str
  ignored[].baseline: bool
  passed[]: str
sarif:
  runs[].invocations[].endTimeUtc: str
  runs[].results[].partialFingerprints.primaryLocationLineHash: str
always:
  report:
  - generatedAt
  - kdoctorVersion
  - passed
  finding:
  - advice
  step:
  - commandForAll
changes of a run:
  changed[].summary: str
  changed[].objects[].group: str
  changed[].objects[].kind: str
  changed[].objects[].name: str
  changed[].objects[].uid: str
  changed[].objects[].namespace: str
prometheus:
  kdoctor_findings:
  - check
  - code
  - context
  - severity
  kdoctor_complete:
  - context
  kdoctor_last_run_timestamp_seconds:
  - context
