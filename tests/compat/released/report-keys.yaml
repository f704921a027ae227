# The keys of each output, with the type that each has when it is not null.
check:
  schemaVersion: int
  cluster.context: str
  cluster.server: str
  cluster.version: str
  complete: bool
  findings[].id: str
  findings[].check: str
  findings[].code: str
  findings[].severity: str
  findings[].object.group: str
  findings[].object.kind: str
  findings[].object.namespace: str
  findings[].object.name: str
  findings[].object.uid: str
  findings[].message: str
  findings[].evidence[]: str
  findings[].fix.safety: str
  findings[].fix.summary: str
  findings[].fix.reversible: bool
  findings[].fix.command: str
  findings[].fix.notes[]: str
  findings[].location.file: str
  findings[].location.line: int
  findings[].causedBy[]: str
  unread[].resource: str
  unread[].reason: str
  unread[].message: str
  untested[].object.group: str
  untested[].object.kind: str
  untested[].object.namespace: str
  untested[].object.name: str
  untested[].reason: str
  untested[].message: str
  ignored[].id: str
  ignored[].check: str
  ignored[].code: str
  ignored[].severity: str
  ignored[].object.group: str
  ignored[].object.kind: str
  ignored[].object.namespace: str
  ignored[].object.name: str
  ignored[].object.uid: str
  ignored[].message: str
  ignored[].evidence[]: str
  ignored[].fix.safety: str
  ignored[].fix.summary: str
  ignored[].fix.command: str
  ignored[].fix.reversible: bool
  ignored[].fix.notes[]: str
  ignored[].reason: str
  ignored[].until: str
  checks[]: str
  skipped[]: str
  excluded[]: str
  examined[]: str
  notes[]: str
why:
  schemaVersion: int
  complete: bool
  cluster.context: str
  cluster.server: str
  cluster.version: str
  findings[].id: str
  findings[].check: str
  findings[].code: str
  findings[].severity: str
  findings[].object.group: str
  findings[].object.kind: str
  findings[].object.namespace: str
  findings[].object.name: str
  findings[].object.uid: str
  findings[].message: str
  findings[].evidence[]: str
  checks[]: str
fix:
  schemaVersion: int
  complete: bool
  cluster.context: str
  cluster.server: str
  cluster.version: str
  run: str
  steps[].finding: str
  steps[].status: str
  steps[].reason: str
  steps[].backup: str
  steps[].safety: str
  steps[].summary: str
  steps[].object.group: str
  steps[].object.kind: str
  steps[].object.namespace: str
  steps[].object.name: str
  steps[].object.uid: str
  steps[].reversible: bool
  steps[].command: str
  steps[].notes[]: str
undo:
  schemaVersion: int
  complete: bool
  cluster.context: str
  cluster.server: str
  cluster.version: str
  run: str
  steps[].finding: str
  steps[].status: str
  steps[].reason: str
  steps[].backup: str
  steps[].safety: str
  steps[].summary: str
  steps[].object.group: str
  steps[].object.kind: str
  steps[].object.namespace: str
  steps[].object.name: str
  steps[].object.uid: str
  steps[].reversible: bool
sarif:
  $schema: str
  version: str
  runs[].tool.driver.name: str
  runs[].tool.driver.version: str
  runs[].tool.driver.rules[].id: str
  runs[].tool.driver.rules[].shortDescription.text: str
  runs[].tool.driver.rules[].fullDescription.text: str
  runs[].tool.driver.rules[].help.text: str
  runs[].invocations[].executionSuccessful: bool
  runs[].invocations[].toolExecutionNotifications[].level: str
  runs[].invocations[].toolExecutionNotifications[].message.text: str
  runs[].results[].ruleId: str
  runs[].results[].level: str
  runs[].results[].message.text: str
  runs[].results[].locations[].logicalLocations[].name: str
  runs[].results[].locations[].logicalLocations[].fullyQualifiedName: str
  runs[].results[].locations[].logicalLocations[].kind: str
  runs[].results[].locations[].physicalLocation.artifactLocation.uri: str
  runs[].results[].partialFingerprints.kdoctorId/v1: str
  runs[].results[].locations[].physicalLocation.region.startLine: int
always:
  report: [schemaVersion, cluster, complete, findings, unread, untested, ignored, checks, skipped,
    excluded, examined, notes]
  finding: [id, check, code, severity, object, message, evidence, location, causedBy, details, fix]
  object: [group, kind, namespace, name, uid]
  fix: [safety, summary, command, reversible, notes]
  step: [finding, object, status, reason, backup]
undo --list: {id: sample, started: '2026-12-25T09:19:52.910026Z', command: fix, context: lab, changes: 4}
values:
  severity: [error, info, warning]
  safety: [manual, risky, routine]
  status: [applied, blocked, declined, failed, irreversible, manual, planned, refused, reverted, unneeded,
    withheld]
