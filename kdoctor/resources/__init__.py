"""One file a Kubernetes kind: the fields that are read, and the query for them."""
