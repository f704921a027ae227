# `kdoctor.__all__`. Defaults that are objects are left out.
# So is what the upgrade step for plugins takes away: `follow_up`, and four fields of `Finding`.
names: [SWEEP, Blocker, Check, Code, DeleteObject, Finding, Fix, KubeObject, ObjectRef, Objects, RemoveFinalizer,
  RemoveWebhook, Requeue, Shape, Snapshot, Unread, __version__]
constructors:
  Blocker:
    positional: [object, part]
    keywords: [object, part]
    required: [object]
    defaults: {part: null}
  Check:
    positional: []
    keywords: [name, summary, codes, run, inputs, upstream, examined, narrows_itself]
    required: [name, summary, codes, run]
    defaults: {inputs: (), upstream: (), narrows_itself: false}
  Code:
    positional: [meaning, cure]
    keywords: [meaning, cure]
    required: [meaning, cure]
    defaults: {}
  DeleteObject:
    positional: [target, resource_version, immediately]
    keywords: [target, resource_version, immediately]
    required: [target]
    defaults: {resource_version: '', immediately: false}
  Finding:
    positional: []
    keywords: [code, severity, object, message, evidence, location, details, fix, part, blocked_by,
      symptom, reaches_namespace, nudge, settles_by]
    required: [code, severity, object, message]
    defaults: {evidence: (), location: null, fix: null, part: null, blocked_by: (), symptom: false,
      reaches_namespace: false, nudge: null, settles_by: null}
  Fix:
    positional: []
    keywords: [safety, summary, operation, command, reversible, notes, needs, not_yet, live]
    required: [safety, summary]
    defaults: {operation: null, command: null, reversible: false, notes: (), needs: (), not_yet: '',
      live: false}
  KubeObject:
    positional: [metadata]
    keywords: [metadata]
    required: []
    defaults: {}
  ObjectRef:
    positional: [group, kind, namespace, name, uid]
    keywords: [group, kind, namespace, name, uid]
    required: [group, kind, namespace, name]
    defaults: {uid: null}
  Objects:
    positional: [resource, shape, namespace, name, labels, fresh]
    keywords: [resource, shape, namespace, name, labels, fresh]
    required: [resource, shape]
    defaults: {namespace: null, name: null, labels: null, fresh: false}
  RemoveFinalizer:
    positional: [target, finalizer, section, only_while_live]
    keywords: [target, finalizer, section, only_while_live]
    required: [target, finalizer]
    defaults: {section: metadata, only_while_live: false}
  RemoveWebhook:
    positional: [target, webhook, service]
    keywords: [target, webhook, service]
    required: [target, webhook]
    defaults: {service: null}
  Requeue:
    positional: [target]
    keywords: [target]
    required: [target]
    defaults: {}
  Shape:
    positional: []
    keywords: []
    required: []
    defaults: {}
  Snapshot:
    positional: [cluster, now, discovery, options, default_namespace, answers, queries, swept, entries]
    keywords: [cluster, now, discovery, options, default_namespace, answers, queries, swept, entries]
    required: [cluster, now, discovery, options]
    defaults: {default_namespace: default, queries: (), swept: ()}
  Unread:
    positional: [resource, reason, message]
    keywords: [resource, reason, message]
    required: [resource, reason]
    defaults: {message: ''}
