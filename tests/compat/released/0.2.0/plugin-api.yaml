# What 0.2.0 added to `kdoctor.__all__`.
names: [Advice, DryRun, Probe, Untested, all_of, derived, for_each]
constructors:
  Advice:
    positional: [summary, command]
    keywords: [summary, command]
    required: [summary]
    defaults: {command: null}
  Check:
    keywords: [shown_by_why, follows_subject, reads_dry_runs]
    defaults: {shown_by_why: (), follows_subject: false, reads_dry_runs: false}
  DryRun:
    positional: [change]
    keywords: [change]
    required: [change]
    defaults: {}
  Finding:
    keywords: [advice, comes_first]
    defaults: {advice: (), comes_first: false}
  Fix:
    keywords: [bypasses_causes, recheck]
    defaults: {summary: '', bypasses_causes: false, recheck: false}
  Objects:
    positional: [not_before, optional, fields, version, quoting, with_releases]
    keywords: [not_before, optional, fields, version, quoting, with_releases]
    defaults: {not_before: null, optional: '', fields: '', version: '', quoting: '', with_releases: false}
  Probe:
    positional: [api_version, plural, namespace, name]
    keywords: [api_version, plural, namespace, name]
    required: [api_version]
    defaults: {plural: null, namespace: null, name: null}
  Snapshot:
    positional: [earlier]
    keywords: [earlier]
  Untested:
    positional: [object, reason, message]
    keywords: [object, reason, message]
    required: [object, reason, message]
    defaults: {}
  all_of:
    positional: [parts]
    keywords: [parts]
    required: [parts]
    defaults: {}
  derived:
    positional: [compute]
    keywords: [compute]
    required: [compute]
    defaults: {}
  for_each:
    positional: [work, items]
    keywords: [work, items]
    required: [work, items]
    defaults: {}
