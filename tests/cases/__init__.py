"""A table from small clusters to the findings that they give. It needs no control plane.

There is one YAML file for each check. It maps the name of a case to:

    cluster     the objects, as `Kind namespace/name: fields`; see objects.py
    manifests   the same, for what `-f` is given
    flags       require-crd, require-api, target-version, uninstall, or why with an object
    refused     by object or by API version, the `[status, message]` of a dry run or a probe;
                the server accepts all others
    failing     API versions whose discovery fails
    forced      namespaces that are gone, although objects are left in them
    expect      every `code: severity` that the check gives

The server runs Kubernetes 1.34, unless `server` gives another version.
"""
